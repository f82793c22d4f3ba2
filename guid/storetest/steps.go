package storetest

import (
	"context"
	"errors"
	"time"

	"github.com/snowguid/snowguid/guid"
)

const step = 100 * time.Millisecond

// held is a lease that is released when its check ends, unless the check has done so.
type held struct {
	guid.Lease
	released bool
}

func (s suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) claimOnce(ctx context.Context, l guid.Layout) (*held, error) {
	lease, err := s.store.Claim(ctx, l, time.Now())
	if err != nil {
		return nil, err
	}
	h := &held{Lease: lease}
	s.Cleanup(func() {
		if !h.released {
			_ = h.Release(context.Background(), time.Time{})
		}
	})
	return h, nil
}

// tryClaim waits as long as the store asks, except for a full pool.
func (s suite) tryClaim(l guid.Layout) (*held, error) {
	for deadline := time.Now().Add(time.Minute); ; {
		lease, err := s.claimOnce(s.Context(), l)
		retry, ok := errors.AsType[*guid.RetryError](err)
		if !ok || errors.Is(err, guid.ErrNoWorker) || time.Now().After(deadline) {
			return lease, err
		}
		time.Sleep(min(retry.After, step))
	}
}

func (s suite) claim() *held {
	s.Helper()
	lease, err := s.tryClaim(guid.Standard())
	s.must(err)
	return lease
}

// takeOver crashes the holder of the only worker, and claims that. Like [guid.Acquire], it waits
// for a full pool only as long as the store first asked.
func (s suite) takeOver(dead *held) *held {
	s.Helper()
	s.crash(s.T, dead.Lease)
	var deadline time.Time
	for {
		asked := time.Now()
		lease, err := s.tryClaim(guid.Standard())
		if err == nil {
			return lease
		}
		retry, ok := errors.AsType[*guid.RetryError](err)
		if ok && deadline.IsZero() {
			deadline = time.Now().Add(retry.After)
		}
		if !ok || asked.After(deadline) {
			s.Fatalf("a dead holder's worker did not come free: %v", err)
		}
		time.Sleep(min(retry.After, step))
	}
}

// extend reserves a window and extra from now, and returns the mark.
func (s suite) extend(lease *held, extra time.Duration) time.Time {
	s.Helper()
	_, _, window := lease.Info()
	mark := time.Now().Add(window + extra).Truncate(time.Millisecond)
	s.must(lease.Extend(s.Context(), mark))
	return mark
}

func (s suite) release(lease *held, last time.Time) {
	s.Helper()
	lease.released = true
	s.must(lease.Release(s.Context(), last))
}

// useAndRelease leaves the worker free, with a mark a whole window ahead.
func (s suite) useAndRelease(lease *held) time.Time {
	s.Helper()
	mark := s.extend(lease, 0)
	s.release(lease, mark)
	return mark
}

func (s suite) wantFloor(lease *held, want time.Time) {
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
