//go:build unix

package connlimit

import "testing"

func TestClientsGetTheDescriptorsThatCallsCannotNeed(t *testing.T) {
	for _, c := range []struct{ all, forCalls, want int }{
		{all: 1024, forCalls: 4096, want: 480},
		{all: 20_000, forCalls: 8192, want: 11_744},
		{all: 20_000, forCalls: 0, want: 14_952},
		{all: 40, forCalls: 4096, want: 10},
	} {
		if got := clientsShare(c.all, c.forCalls); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
