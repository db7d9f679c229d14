package eventstream_test

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/mainstay/mainstay/resolvers/internal/eventstream"
)

func FuzzLines(f *testing.F) {
	f.Add("a\r\nb\rc\n\n\r\nd")
	f.Fuzz(func(t *testing.T, text string) {
		want := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
		if want[len(want)-1] == "" {
			want = want[:len(want)-1]
		}
		if len(want) > 0 {
			want[0] = strings.TrimPrefix(want[0], "\uFEFF")
		}
		for _, reader := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			var got []string
			for line, err := range eventstream.Lines(reader, len(text)+2) {
				if got = append(got, string(line)); err != nil {
					t.Fatal(err)
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}
