package memo_test

import (
	"strconv"
	"testing"

	"github.com/mainstay/mainstay/internal/memo"
)

func TestATableStaysWithinItsCapacity(t *testing.T) {
	table := memo.New(1000, func(_ string, weight int) int { return weight })
	for i := range 500 {
		table.Set(strconv.Itoa(i), 10)
	}
	total := 0
	for i := range 500 {
		weight, _ := table.Get(strconv.Itoa(i))
		total += weight
	}
	if total < 500 || total > 1000 {
		t.Errorf("the entries weigh %d", total)
	}
}

func TestAddKeepsTheFirstValue(t *testing.T) {
	table := memo.New(10, func(string, int) int { return 1 })
	if first, second := table.Add("k", 1), table.Add("k", 2); first != 1 || second != 1 {
		t.Errorf("got %d, then %d", first, second)
	}
}
