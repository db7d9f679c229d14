package rest

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func collect(events iter.Seq2[[]byte, error]) (all []string, err error) {
	for data, err := range events {
		if err != nil {
			return all, err
		}
		all = append(all, strings.TrimSuffix(string(data), "\n"))
	}
	return all, nil
}

func TestServerSentEvents(t *testing.T) {
	for stream, want := range map[string][]string{
		"data: 1\n\ndata:2\n\n":                                             {"1", "2"},
		"\uFEFFdata: 1\r\n\r\ndata: 2\r\rdata: cut off\n":                   {"1", "2"},
		": hello\n\nid: 7\nevent: stock\ndata: [1,\ndata: 2]\nretry: 5\n\n": {"[1,\n2]"},
		"event: ping\ndata: now\n\ndata:\n\ndata: 1\n\n":                    {"1"},
		"data: 1\n\ndata: [DONE]\n\ndata: 2\n\n":                            {"1"},
	} {
		if got, err := collect(serverSentEvents(iotest.OneByteReader(strings.NewReader(stream)), 100)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v", stream, got, err)
		}
	}
}

func TestEventsAreBounded(t *testing.T) {
	for _, stream := range []string{"data: " + strings.Repeat("1", 200), strings.Repeat("data: 1\n", 200)} {
		if _, err := collect(serverSentEvents(strings.NewReader(stream), 100)); !errors.Is(err, bufio.ErrTooLong) {
			t.Errorf("%.20q: got %v", stream, err)
		}
	}
}

// 12 could be the start of 123, so a line that a broken stream cuts off is no event.
func TestABrokenStreamYieldsNoHalfLine(t *testing.T) {
	got, err := collect(jsonLines(io.MultiReader(strings.NewReader("1\n\n12"), iotest.ErrReader(io.ErrUnexpectedEOF)), 100))
	if !slices.Equal(got, []string{"1"}) || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", got, err)
	}
}

// FuzzLines checks the scanner against splitting the whole text, however the bytes arrive.
