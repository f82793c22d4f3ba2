package storetest

import (
	"context"
	"errors"
	"time"

	"github.com/snowguid/snowguid/guid"
)

func (s suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// tryClaim waits as long as the store asks, except for a full pool.
func (s suite) tryClaim(l guid.Layout) (guid.Lease, error) {
	for deadline := time.Now().Add(time.Minute); ; {
		lease, err := s.store.Claim(s.Context(), l, time.Now())
		if err == nil {
			s.Cleanup(func() { _ = lease.Release(context.Background(), time.Time{}) })
		}
		retry, ok := errors.AsType[*guid.RetryError](err)
		if !ok || errors.Is(err, guid.ErrNoWorker) || time.Now().After(deadline) {
			return lease, err
		}
		time.Sleep(min(retry.After, step))
	}
}

func (s suite) claim() guid.Lease {
	s.Helper()
	lease, err := s.tryClaim(guid.Standard())
	s.must(err)
	return lease
}

// extend reserves a window and extra from now, and returns the mark.
func (s suite) extend(lease guid.Lease, extra time.Duration) time.Time {
	s.Helper()
	_, _, window := lease.Info()
	mark := time.Now().Add(window + extra).Truncate(time.Millisecond)
	s.must(lease.Extend(s.Context(), mark))
	return mark
}

// useAndRelease leaves the worker free, with a mark a whole window ahead.
func (s suite) useAndRelease(lease guid.Lease) time.Time {
	s.Helper()
	mark := s.extend(lease, 0)
	s.must(lease.Release(s.Context(), mark))
	return mark
}

func (s suite) wantFloor(lease guid.Lease, want time.Time) {
	s.Helper()
	if _, floor, _ := lease.Info(); !floor.Equal(want) {
		s.Fatalf("the floor is %v, want %v", floor, want)
	}
}

func (s suite) wantRefusal(l guid.Layout, want error) {
	s.Helper()
	if _, err := s.tryClaim(l); !errors.Is(err, want) {
		s.Fatalf("Claim returned %v, want %v", err, want)
	}
}
