package failure

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mainstay/mainstay/bench/harness"
)

const (
	// Ordinary clients read and write at these rates, first alone and then beside the greedy one.
	readsPerSecond, writesPerSecond = 160, 40
	aloneTime, greedyTime           = 1500 * time.Millisecond, 3 * time.Second

	memoryTarget = 400e6
)

// input is something that a greedy client does: one row of its table.
type input struct {
	name, title string
	// play does it until ctx ends, or once. Its figure says what the client got.
	play func(context.Context, *greedyClient) (figure, error)
	// length is greedyTime, unless it is set.
	length time.Duration
	// memoryLimit is the gateway's GOMEMLIMIT and the target for its memory, if it is set.
	memoryLimit int64
}

// greedyTable is a table of inputs, each played against a new gateway beside ordinary traffic.
type greedyTable struct {
	name, title string
	inputs      []input
}

func greedyTables() []greedyTable {
	return []greedyTable{
		{"greedy", "One client is greedy", slices.Concat(breakerInputs(), memoryInputs(), coreInputs(), streamInputs())},
		{"greedy-variants", "The same greed by other ways", variantInputs()},
	}
}

// inputNames lists the inputs of all the tables.
func inputNames() (names []string) {
	for _, t := range greedyTables() {
		for _, in := range t.inputs {
			names = append(names, in.name)
		}
	}
	return names
}

// report prints the rows of the named inputs, and returns the targets that were missed.
func (t greedyTable) report(ctx context.Context, lab *harness.Lab, names []string) (missed []string, _ error) {
	inputs := slices.DeleteFunc(t.inputs, func(in input) bool { return !slices.Contains(names, in.name) })
	if len(inputs) == 0 {
		return nil, nil
	}
	archive, err := startArchive(ctx, lab)
	if err != nil {
		return nil, err
	}
	defer archive.Stop()
	table := harness.NewTable(t.title, "Input", "Others whole (≥ 99.9%)", "Their p99, to usual (≤ 2×)", "Peak memory (< 400 MB)", "The client gets", "Target")
	for _, in := range inputs {
		log.Printf("%s, %s", t.name, in.name)
		var env []string
		if in.memoryLimit > 0 {
			env = append(env, fmt.Sprint("GOMEMLIMIT=", in.memoryLimit))
		}
		figures, err := scenario{in.name, in.measure}.measure(ctx, lab, shop(), harness.Mainstay("bench/failure/greedy/mainstay.yaml", env...))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", in.name, err)
		}
		row := []string{fmt.Sprintf("`%s`: %s", in.name, in.title)}
		for _, f := range figures {
			if row = append(row, f.text); !f.met {
				missed = append(missed, in.name+": "+f.name)
			}
		}
		table.Add(append(row, figures[len(figures)-1].target)...)
	}
	fmt.Print(table)
	return missed, nil
}

func (in input) measure(ctx context.Context, bed *testbed) ([]figure, error) {
	bed.addGreedyRoutes()
	reads := bed.loadOf("query Page($id: ID!) {" + productPage + "}")
	writes := bed.loadOf("mutation Order($id: ID!) { product: order(id: $id) { id review { id } } }")
	ordinary := func(length time.Duration) pages {
		defer reads.running.Wait()
		defer writes.running.Wait()
		written := make(chan pages)
		go func() { written <- writes.offer(ctx, writesPerSecond, length) }()
		return append(reads.offer(ctx, readsPerSecond, length), <-written...)
	}
	ordinary(aloneTime / 5) // opens the connections
	alone := ordinary(aloneTime)

	length := cmp.Or(in.length, greedyTime)
	playing, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	var got figure
	var err error
	var greedy sync.WaitGroup
	greedy.Go(func() { got, err = in.play(playing, newGreedyClient(bed.gateway)) })
	beside := ordinary(length)
	greedy.Wait()
	reads.finish()
	writes.finish()
	if err != nil {
		log.Printf("%v\n%s", err, bed.gateway.Log())
		got = figure{text: "no answer", target: "an answer"}
	}
	if faults := beside.faults(); len(faults) > 0 {
		log.Println("faults:", faults)
	}

	p99 := ratio("p99", float64(beside.quantile(0.99))/float64(alone.quantile(0.99)), 2)
	p99.text = milliseconds(beside.quantile(0.99)) + ", " + p99.text
	memory, err := bed.gateway.Memory()
	got.name = "what the client got"
	return []figure{
		share("whole pages", beside.share(isWhole), 0.999),
		p99,
		{name: "peak memory", text: megabytes(memory.Peak), met: memory.Peak < cmp.Or(in.memoryLimit, memoryTarget)},
		got,
	}, err
}

// numbered repeats a pattern n times, with 1, 2 and so on in place of each #.
func numbered(n int, pattern string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(pattern, "#", fmt.Sprint(i+1)))
	}
	return text.String()
}
