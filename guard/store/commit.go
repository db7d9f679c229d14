package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
)

// maxGroup is the most changes that share one commit.
const maxGroup = 256

// change is one statement on its way to a commit.
type change struct {
	query string
	args  []any
	// row names the row that the statement touches. Every transaction takes its rows
	// in this order, so that two gateways cannot deadlock.
	row string
	// announce is the id of an operation that other gateways should hear of at once, or "".
	announce string

	// taken is set by the committer or by a caller who gives up, whichever comes first.
	taken atomic.Bool
	done  chan error
	// changed is the number of rows that the statement changed.
	changed int64
}

// apply makes a change durable, and reports whether it touched a row. Changes that
// arrive during one commit share the next, so the disk's pace does not cap their rate.
func (s *Store) apply(ctx context.Context, c *change) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	if err := s.open(ctx); err != nil {
		return false, err
	}
	c.done = make(chan error, 1)
	select {
	case s.changes <- c:
		select {
		case err := <-c.done:
			return err == nil && c.changed > 0, err
		case <-ctx.Done():
		}
	case <-ctx.Done():
	}
	if c.taken.Swap(true) {
		return false, unclear(ctx.Err())
	}
	return false, fmt.Errorf("waiting for the store: %w", ctx.Err())
}

// exec is [Store.apply] for a statement whose effect does not matter to its caller.
func (s *Store) exec(ctx context.Context, row, query string, args ...any) error {
	_, err := s.apply(ctx, &change{row: row, query: query, args: args})
	return err
}

func unclear(err error) error { return fmt.Errorf("%w: %w", ErrUnclear, err) }

func (s *Store) commitGroups() {
	for {
		select {
		case first := <-s.changes:
			s.commitGroup(s.gather(first))
		case <-s.untilClose.Done():
			return
		}
	}
}

// gather returns first with the changes that are waiting behind it.
func (s *Store) gather(first *change) []*change {
	group := []*change{first}
	for len(group) < maxGroup {
		select {
		case next := <-s.changes:
			group = append(group, next)
		default:
			return group
		}
	}
	return group
}

func (s *Store) commitGroup(group []*change) {
	group = slices.DeleteFunc(group, func(c *change) bool { return c.taken.Swap(true) })
	if len(group) == 0 {
		return
	}
	slices.SortStableFunc(group, func(a, b *change) int { return strings.Compare(a.row, b.row) })
	ctx, cancel := context.WithTimeout(s.untilClose, queryTimeout)
	defer cancel()
	err := s.db.commit(ctx, group)
	for _, c := range group {
		c.done <- err
	}
}
