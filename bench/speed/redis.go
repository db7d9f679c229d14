package speed

import (
	"context"
	"strconv"

	"github.com/mainstay/mainstay/bench/harness"
)

// sharedCache serves the page from answers that another gateway has left in Redis. The callers take turns, and
// the measured gateway's memory holds few of their answers. Its calls to the service are the reads that Redis was late for.
func sharedCache(_ context.Context, f *fixture) ([]harness.Workload, error) {
	// limits.cache also bounds the keys that a gateway keeps in Redis, one for each caller here. With more callers it would remove some.
	const settings, turns = "bench/speed/mainstay/redis.yaml", 1500
	w := f.workload("page-redis", 0, PageQuery, pageAnswer, harness.Mainstay(settings, "CACHE_SIZE=1MiB"))
	w.Caller = func(n int64) string { return "Bearer " + strconv.FormatInt(n%turns, 10) }
	// A read waits 5 ms for Redis. With 32 connections, it would spend about that long in the queues of the two full cores.
	w.Connections = 8
	w.Prepare = func(ctx context.Context) error {
		_, err := f.lab.Start(ctx, harness.Program{
			Name: "Redis", Args: []string{"redis-server", "--bind", "127.0.0.1", "--save", ""}, Cores: harness.LoadCore, Port: 6379,
		})
		if err != nil {
			return err
		}
		other, err := harness.Mainstay(settings, "CACHE_SIZE=64MiB").Start(ctx, f.lab)
		if err != nil {
			return err
		}
		defer other.Stop()
		for n := range int64(turns) {
			if _, err := other.Query(ctx, w.Query, w.Caller(n)); err != nil {
				return err
			}
		}
		return nil
	}
	return []harness.Workload{w}, nil
}
