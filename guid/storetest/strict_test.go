package storetest_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/snowguid/snowguid/guid"
)

// strictStore fails the test if a caller breaks the contract of a lease.
type strictStore struct {
	guid.Store
	t *testing.T
}

func (s strictStore) Claim(ctx context.Context, l guid.Layout, now time.Time) (guid.Lease, error) {
	lease, err := s.Store.Claim(ctx, l, now)
	if err != nil {
		return nil, err
	}
	strict := &strictLease{Lease: lease, t: s.t}
	s.t.Cleanup(func() { assert.True(s.t, strict.released.Load(), "a lease was never released") })
	return strict, nil
}

type strictLease struct {
	guid.Lease
	t              *testing.T
	busy, released atomic.Bool
}

func (l *strictLease) call(given time.Time) {
	assert.False(l.t, l.released.Load(), "a call after Release")
	assert.Zero(l.t, given.Nanosecond()%int(time.Millisecond), "a part of a millisecond")
	assert.False(l.t, l.busy.Swap(true), "two calls at once")
	time.Sleep(time.Millisecond) // gives another call the time to overlap
	l.busy.Store(false)
}

func (l *strictLease) Info() (int64, time.Time, time.Duration) {
	l.call(time.Time{})
	return l.Lease.Info()
}

func (l *strictLease) Extend(ctx context.Context, mark time.Time) error {
	l.call(mark)
	return l.Lease.Extend(ctx, mark)
}

func (l *strictLease) Release(ctx context.Context, last time.Time) error {
	l.call(last)
	assert.False(l.t, l.released.Swap(true), "a second Release")
	return l.Lease.Release(ctx, last)
}
