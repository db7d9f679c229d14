package writes

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mainstay/mainstay/bench/harness"
)

// series is the results of one kind of work, round by round.
type series struct {
	work    func() error
	rates   []float64
	medians []time.Duration
}

func (s *series) rate() float64         { return harness.Quantile(s.rates, 0.5) }
func (s *series) median() time.Duration { return harness.Quantile(s.medians, 0.5) }

func (b *benchmark) measureRates(ctx context.Context, r *rig, clients int) error {
	db, commits, err := bareCommits(ctx, r.store, clients)
	if err != nil {
		return err
	}
	defer db.Close()
	url, request := r.gateways[0].URL(), harness.Request(`mutation { buy(item: "mug") { id } }`)
	const want = `{"data":{"buy":{"id":"1042"}}}`
	keyed := &series{work: func() error { return r.shop.post(url, request, rand.Text(), want) }}
	plain := &series{work: func() error { return r.shop.post(url, request, "", want) }}
	bare := &series{work: commits}
	for round := range b.rounds + 1 {
		for _, s := range []*series{keyed, bare, plain} {
			length, before := b.length, r.shop.orders.Load()
			if round == 0 {
				length /= 3
			}
			start := time.Now()
			times, err := repeat(ctx, clients, length, s.work)
			if err != nil {
				return err
			}
			if orders := r.shop.orders.Load() - before; s != bare && orders != int64(len(times)) {
				return fmt.Errorf("%d writes made %d orders", len(times), orders)
			}
			if round > 0 { // the first only warms up
				s.rates = append(s.rates, float64(len(times))/time.Since(start).Seconds())
				s.medians = append(s.medians, harness.Quantile(times, 0.5))
			}
		}
	}
	b.rates.Add(r.name, fmt.Sprint(clients), harness.Number(keyed.rate()), harness.Number(bare.rate()),
		fmt.Sprintf("%.0f%%", 100*keyed.rate()/bare.rate()), milliseconds(keyed.median()), milliseconds(plain.median()),
		milliseconds(keyed.median()-plain.median()), milliseconds(bare.median()))
	return nil
}

// repeat has each client do work again and again, and returns how long each time took.
func repeat(ctx context.Context, clients int, length time.Duration, work func() error) ([]time.Duration, error) {
	times, end := make([][]time.Duration, clients), time.Now().Add(length)
	var group errgroup.Group
	for i := range times {
		group.Go(func() error {
			for more := true; more && ctx.Err() == nil; more = time.Now().Before(end) {
				start := time.Now()
				if err := work(); err != nil {
					return err
				}
				times[i] = append(times[i], time.Since(start))
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return slices.Concat(times...), err
}

// bareCommits returns the least that a dedupe table can do: insert a key and commit, then
// store a reply and commit. It goes straight to the database, as durably as the store does.
func bareCommits(ctx context.Context, store string, clients int) (*sql.DB, func() error, error) {
	driver, conns := "pgx", clients
	if path, ok := strings.CutPrefix(store, "sqlite:"); ok {
		// SQLite has one writer, and a queue in Go is quicker than its own waiting.
		driver, conns, store = "sqlite", 1, path+"-bare?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"
	}
	db, err := sql.Open(driver, store)
	if err != nil {
		return nil, nil, err
	}
	db.SetMaxOpenConns(conns)
	db.SetMaxIdleConns(conns)
	if _, err := db.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS bare (key text PRIMARY KEY, reply text)`); err != nil {
		return nil, nil, err
	}
	insert, err := db.PrepareContext(ctx, `INSERT INTO bare (key) VALUES ($1)`)
	if err != nil {
		return nil, nil, err
	}
	update, err := db.PrepareContext(ctx, `UPDATE bare SET reply = $2 WHERE key = $1`)
	return db, func() error {
		key := rand.Text()
		_, err := insert.Exec(key)
		if err == nil {
			_, err = update.Exec(key, orderJSON)
		}
		return err
	}, err
}
