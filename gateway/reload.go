package gateway

import (
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/wait"
)

// needsRestart refuses changes to the settings that only a start applies. Taking
// the rest of such a file would run a mixture that nobody wrote, such as an admin
// port that is still open to the network and no longer has its token.
func needsRestart(running, next *config.Config) error {
	var problems problem.List
	for setting, changed := range map[string]bool{
		"listen":             running.Listen != next.Listen,
		"admin.listen":       running.Admin.Listen != next.Admin.Listen,
		"tls":                (running.TLS == nil) != (next.TLS == nil),
		"store":              running.Store != next.Store,
		"redis":              running.Redis != next.Redis,
		"cache.shared":       running.Cache != next.Cache,
		"log.format":         running.Log.Format != next.Log.Format,
		"limits.requestTime": running.Limits.RequestTime != next.Limits.RequestTime,
	} {
		if changed {
			problems = append(problems, next.Problem(setting, setting+" cannot change while the gateway runs", "Restart it, or put the old value back."))
		}
	}
	return problems.Sorted().Err()
}

const watchInterval = 200 * time.Millisecond

// watch signals, under [Dev], whenever the project's files have changed and then stayed the same for one interval.
//
// It polls, because that also sees a new match of a glob, an editor that saves by
// renaming, and a folder mounted into a container.
func (g *Gateway) watch(ctx context.Context, background *sync.WaitGroup) <-chan struct{} {
	if !g.opts.dev {
		return nil
	}
	saves := make(chan struct{}, 1)
	loaded, last := g.startFingerprint, g.startFingerprint
	background.Go(func() {
		wait.Every(ctx, watchInterval, func() {
			now := g.fingerprint()
			if now == last && now != loaded && len(saves) == 0 {
				loaded = now
				saves <- struct{}{}
			}
			last = now
		})
	})
	return saves
}

// fingerprint changes with any file that the settings name now, even if they have mistakes.
// It covers their contents, because two quick saves can have the same size and timestamp.
func (g *Gateway) fingerprint() uint64 {
	files := []string{g.file}
	if cfg, _ := config.Load(g.file, config.WithEnv(g.opts.lookupEnv)); cfg != nil {
		schemas, _ := cfg.SchemaFiles()
		files = slices.Concat(files, schemas, cfg.Documents.Manifests, []string{cfg.Supergraph})
		for _, name := range slices.Sorted(maps.Keys(cfg.Services)) {
			files = append(files, cfg.Services[name].Proto...)
		}
	}
	hash := fnv.New64a()
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			content, _ := os.ReadFile(file) // the reload reports a file that cannot be read
			fmt.Fprintln(hash, file, len(content), info.ModTime().UnixNano())
			hash.Write(content)
		}
	}
	return hash.Sum64()
}
