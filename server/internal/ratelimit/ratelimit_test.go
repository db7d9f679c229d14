package ratelimit_test

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mainstay/mainstay/guard/store/storetest"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/redis"
	"github.com/mainstay/mainstay/server/internal/ratelimit"
)

func newLimiter(t *testing.T, redisURL string) *ratelimit.Limiter {
	t.Helper()
	client, err := redis.New(redisURL)
	if err != nil {
		t.Fatal(err)
	}
	if client != nil {
		t.Cleanup(func() { _ = client.Close() })
	}
	return ratelimit.New(config.Rate{Requests: 6, Per: time.Hour}, client, slog.New(slog.DiscardHandler))
}

func expectWait(t *testing.T, l *ratelimit.Limiter, account string, n int, want time.Duration) {
	t.Helper()
	if got := l.Take(t.Context(), account, n); got.Round(5*time.Minute) != want || (got == 0) != (want == 0) {
		t.Errorf("taking %d from %s: wait %v, want %v", n, account, got, want)
	}
}

func TestABucketRefillsEvenly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(t, "")
		expectWait(t, l, "a", 5, 0)
		expectWait(t, l, "a", 2, 10*time.Minute)
		expectWait(t, l, "a", 1, 0)
		expectWait(t, l, "a", 1, 10*time.Minute)
		expectWait(t, l, "b", 6, 0)
		time.Sleep(10*time.Minute + time.Second)
		expectWait(t, l, "a", 1, 0)
		expectWait(t, l, "a", 1, 10*time.Minute)
	})
}

func TestGatewaysShareBucketsThroughRedis(t *testing.T) {
	redis := storetest.Redis(t)
	one, other := newLimiter(t, redis.URL), newLimiter(t, redis.URL)
	expectWait(t, one, "a", 5, 0)
	expectWait(t, other, "a", 2, 10*time.Minute)
	expectWait(t, other, "a", 1, 0)
	expectWait(t, one, "a", 1, 10*time.Minute)
	expectWait(t, one, "b", 6, 0)

	redis.Stop()
	expectWait(t, one, "c", 6, 0)
	expectWait(t, one, "c", 1, 10*time.Minute)
}

func TestClientAddress(t *testing.T) {
	proxies, err := ratelimit.ParseProxies([]string{"10.0.0.0/8", "::1"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ peer, forwarded, want string }{
		{"192.0.2.1:1", "198.51.100.1", "192.0.2.1"},
		{"10.0.0.1:1", "198.51.100.1", "198.51.100.1"},
		{"10.0.0.1:1", "203.0.113.9, 198.51.100.1, 10.0.0.2", "198.51.100.1"},
		{"10.0.0.1:1", "198.51.100.1:4711", "198.51.100.1"},
		{"10.0.0.1:1", "203.0.113.9, unknown", "10.0.0.1"},
		{"10.0.0.1:1", "", "10.0.0.1"},
		{"[::ffff:10.0.0.1]:1", "198.51.100.1", "198.51.100.1"},
		{"[::1]:1", "2001:db8:0:1:2:3:4:5", "2001:db8:0:1::/64"},
	} {
		r := &http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": {c.forwarded}}}
		if got := proxies.Client(r); got != c.want {
			t.Errorf("%s forwarding %q: got %s, want %s", c.peer, c.forwarded, got, c.want)
		}
	}
}

func TestBucketsAreSharedThroughSentinelAndCluster(t *testing.T) {
	for name, start := range map[string]func(testing.TB) storetest.RedisGroup{"Sentinel": storetest.RedisSentinel, "Cluster": storetest.RedisCluster} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := start(t).URL
			one, other := newLimiter(t, url), newLimiter(t, url)
			for account := range strings.SplitSeq("abcdefgh", "") { // enough to reach every node
				expectWait(t, one, account, 6, 0)
				expectWait(t, other, account, 1, 10*time.Minute)
			}
		})
	}
}
