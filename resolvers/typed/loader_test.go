package typed_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mainstay/mainstay/resolvers/typed"
)

// fetches records a loader's batches.
type fetches struct {
	mu      sync.Mutex
	batches [][]string
}

func (f *fetches) loader(fetch func(context.Context, []string) error) *typed.Loader[string, string] {
	return typed.NewLoader(func(ctx context.Context, keys []string) (map[string]string, error) {
		f.mu.Lock()
		f.batches = append(f.batches, slices.Sorted(slices.Values(keys)))
		f.mu.Unlock()
		values := map[string]string{}
		for _, key := range keys {
			values[key] = key + typed.Header(ctx).Get("X-Tenant")
		}
		delete(values, "missing")
		return values, fetch(ctx, keys)
	})
}

func (f *fetches) String() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return fmt.Sprint(f.batches)
}

func succeed(context.Context, []string) error { return nil }

func TestLoaderGathersOneOperationsKeys(t *testing.T) {
	var f fetches
	loader := f.loader(succeed)
	loader.Wait, loader.MaxKeys = time.Hour, 3
	s := start(t, loader.Load)
	for _, tenant := range []string{"a", "b"} {
		row := `[{"result":"0T"},{"result":"1T"},{"result":"2T"}]`
		row = strings.ReplaceAll(row, "T", tenant)
		answers(t, s.ask(`{jobs(count: 3) {result} again: jobs(count: 3) {result}}`, "X-Tenant", tenant), `{"jobs":`+row+`,"again":`+row+`}`, "")
	}
	equal(t, f.String(), "[[0 1 2] [0 1 2]]")
}

func TestLoaderForgetsErrorsAndMasksPanics(t *testing.T) {
	var f fetches
	failures := []func() error{func() error { return errors.New("hunter2") }, func() error { panic("hunter2") }}
	loader := f.loader(func(context.Context, []string) error {
		if len(failures) == 0 {
			return nil
		}
		fail := failures[0]
		failures = failures[1:]
		return fail()
	})
	s := start(t, func(ctx context.Context, key string) (string, error) {
		_, first := loader.Load(ctx, key)
		_, second := loader.Load(ctx, key)
		third, _ := loader.Load(ctx, key)
		fourth, err := loader.Load(ctx, key)
		return fmt.Sprint(first != nil, " ", typed.CodeOf(second), " ", third, fourth), err
	})
	answers(t, s.ask(`{run(arg: "k")}`), `{"run":"true UPSTREAM_ERROR kk"}`, "")
	equal(t, f.String(), "[[k] [k] [k]]")
}

func TestLoaderOutlivesItsFirstCaller(t *testing.T) {
	var f fetches
	firstLeft := make(chan struct{})
	loader := f.loader(func(ctx context.Context, _ []string) error {
		<-firstLeft
		return ctx.Err()
	})
	s := start(t, func(ctx context.Context, key string) (string, error) {
		impatient, leave := context.WithTimeout(ctx, 5*time.Millisecond)
		defer leave()
		if _, err := loader.Load(impatient, key); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the first caller got %v", err)
		}
		close(firstLeft)
		return loader.Load(ctx, key)
	})
	answers(t, s.ask(`{run(arg: "k")}`), `{"run":"k"}`, "")
	equal(t, f.String(), "[[k]]")
}

func TestLoaderReadsAgainForEachMutation(t *testing.T) {
	var f fetches
	s := start(t, f.loader(succeed).Load)
	answers(t, s.ask(`mutation {a: write(arg: "k") b: write(arg: "k")}`), `{"a":"k","b":"k"}`, "")
	equal(t, f.String(), "[[k] [k]]")
}

func TestLoaderWorksOutsideAGateway(t *testing.T) {
	var f fetches
	loader := f.loader(succeed)
	loader.Wait, loader.MaxKeys = time.Hour, 3
	values, err := loader.LoadMany(t.Context(), []string{"b", "missing", "b", "a"})
	equal(t, fmt.Sprintf("%q %v %s", values, err, &f), `["b" "" "b" "a"] <nil> [[a b missing]]`)
}
