package harness

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
)

// saveProfiles runs one more round, which is not timed, under the profiler.
func (e *participant) saveProfiles(ctx context.Context, lab *Lab, length time.Duration) error {
	dir := lab.Path(".cache/bench/profiles")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	seconds := math.Ceil(length.Seconds())
	var group errgroup.Group
	for kind, path := range map[string]string{"cpu": "profile", "allocs": "allocs"} {
		url := fmt.Sprintf("http://%s/debug/pprof/%s?seconds=%v", e.profilerAddress(), path, seconds)
		file := filepath.Join(dir, e.client.workload.Name+"."+kind+".prof")
		log.Println("go tool pprof -top", file)
		group.Go(func() error {
			profile, err := Get(ctx, url)
			if err != nil {
				return err
			}
			return os.WriteFile(file, profile, 0o644)
		})
	}
	group.Go(func() error {
		_, err := e.client.run(ctx, e.client.workload.connections(), time.Duration(seconds)*time.Second)
		return err
	})
	return group.Wait()
}
