package server

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/internal/budget"
)

func TestLargeMessagesShareTheProcesssMemory(t *testing.T) {
	pool, dense := budget.NewPool(3*24<<20), "["+strings.Repeat("0,", 200_000)+"0]" // about 11 MB once it is parsed
	read := func(text string) *message {
		m, from := newMessage(pool), strings.NewReader(text)
		if err := m.read(from, 1<<20); err != nil || from.Len() > 0 {
			t.Fatalf("%d bytes were left unread: %v", from.Len(), err)
		}
		return m
	}
	first, second := read(dense), read(dense)
	if string(first.text) != dense || second.refused() == nil || second.refused().status != http.StatusServiceUnavailable {
		t.Fatalf("the first got %v, and the second %v", first.refusal, second.refusal)
	}
	if plain := `"` + strings.Repeat("x", len(dense)) + `"`; string(read(plain).text) != plain {
		t.Error("a message of the same length with one value was refused")
	}
	if first.release(); read(dense).refused() != nil {
		t.Error("the first one's memory did not come back")
	}
}
