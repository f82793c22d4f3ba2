// Package storetest checks an implementation of [guid.Store].
//
// It checks what can be seen through the interface. That marks survive a crash, and that a dead
// holder's worker comes free, need tests that know the store.
package storetest

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/snowguid/snowguid/guid"
)

// Run checks a store, in subtests of t. Each calls newStore for an empty store that assigns the
// workers first to last. The checks use the system clock, and give times up to 100 ms from it.
func Run(t *testing.T, newStore func(t *testing.T, first, last int64) guid.Store) {
	for _, check := range []struct {
		name    string
		workers int64
		run     func(suite)
	}{
		{"EachWorkerHasOneOwner", 8, suite.eachWorkerHasOneOwner},
		{"ReleaseLowersTheMarkToLast", 1, suite.releaseLowersTheMarkToLast},
		{"ReleaseKeepsTheFloor", 1, suite.releaseKeepsTheFloor},
		{"ExtendNeverLowersTheMark", 1, suite.extendNeverLowersTheMark},
		{"FormerOwnerChangesNothing", 1, suite.formerOwnerChangesNothing},
		{"PassedMarkIsPreferred", 2, suite.passedMarkIsPreferred},
		{"AnotherLayoutIsRefused", 2, suite.anotherLayoutIsRefused},
		{"EndedContextClaimsNothing", 1, suite.endedContextClaimsNothing},
		{"SuccessiveGeneratorsIncrease", 1, suite.successiveGeneratorsIncrease},
	} {
		t.Run(check.name, func(t *testing.T) {
			check.run(suite{t, newStore(t, firstWorker, firstWorker+check.workers-1), check.workers})
		})
	}
}

const (
	firstWorker = 3
	step        = 100 * time.Millisecond
)

type suite struct {
	*testing.T
	store   guid.Store
	workers int64
}

func (s suite) eachWorkerHasOneOwner() {
	leases, errs := make([]guid.Lease, s.workers), make([]error, s.workers)
	var wg sync.WaitGroup
	for i := range leases {
		wg.Go(func() { leases[i], errs[i] = s.tryClaim(guid.Standard()) })
	}
	wg.Wait()
	s.must(errors.Join(errs...))
	owned := map[int64]bool{}
	for _, lease := range leases {
		worker, _, window := lease.Info()
		if worker < firstWorker || worker >= firstWorker+s.workers || owned[worker] || window <= 0 {
			s.Fatalf("got worker %d with window %v, after workers %v", worker, window, owned)
		}
		owned[worker] = true
		s.extend(lease, 0)
	}
	s.wantRefusal(guid.Standard(), guid.ErrNoWorker)
}

func (s suite) releaseLowersTheMarkToLast() {
	lease := s.claim()
	last := s.extend(lease, 0).Add(-time.Millisecond)
	s.must(lease.Release(s.Context(), last))
	s.wantFloor(s.claim(), last)
}

func (s suite) releaseKeepsTheFloor() {
	mark := s.useAndRelease(s.claim())
	idle := s.claim()
	s.extend(idle, step)
	s.must(idle.Release(s.Context(), mark.Add(-time.Hour)))
	s.wantFloor(s.claim(), mark)
}

func (s suite) extendNeverLowersTheMark() {
	lease := s.claim()
	mark := s.extend(lease, step)
	s.must(lease.Extend(s.Context(), mark.Add(-step)))
	s.must(lease.Release(s.Context(), mark))
	s.wantFloor(s.claim(), mark)
}

func (s suite) formerOwnerChangesNothing() {
	former := s.claim()
	s.useAndRelease(former)
	owner := s.claim()
	mark := s.extend(owner, step)
	if err := former.Extend(s.Context(), mark); !errors.Is(err, guid.ErrLeaseLost) {
		s.Fatalf("a former owner's Extend returned %v, want ErrLeaseLost", err)
	}
	s.must(former.Release(s.Context(), time.Time{}))
	s.wantRefusal(guid.Standard(), guid.ErrNoWorker)
	s.must(owner.Release(s.Context(), mark))
	s.wantFloor(s.claim(), mark)
}

func (s suite) passedMarkIsPreferred() {
	ahead, unused := s.claim(), s.claim()
	s.must(unused.Release(s.Context(), time.Time{}))
	s.useAndRelease(ahead)
	if worker, floor, _ := s.claim().Info(); floor.After(time.Now()) {
		s.Fatalf("got worker %d, reserved until %v, though another was ready", worker, floor)
	}
}

func (s suite) anotherLayoutIsRefused() {
	s.extend(s.claim(), 0)
	s.wantRefusal(guid.Twitter(), guid.ErrInvalidLayout)
	s.claim()
}

func (s suite) endedContextClaimsNothing() {
	s.must(s.claim().Release(s.Context(), time.Time{}))
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	if _, err := s.store.Claim(ctx, guid.Standard(), time.Now()); !errors.Is(err, context.Canceled) {
		s.Fatalf("Claim returned %v, want context.Canceled", err)
	}
	s.claim()
}

func (s suite) successiveGeneratorsIncrease() {
	var last guid.ID
	for range 20 {
		g, err := guid.Acquire(s.Context(), s.store, guid.WithMaxDrift(step))
		s.must(err)
		ids := make([]guid.ID, 10_000) // runs ahead of the clock, so only the mark keeps the order
		s.must(errors.Join(g.Fill(s.Context(), ids), g.Close()))
		if ids[0] <= last {
			s.Fatalf("a generator began at %d after one that ended at %d", ids[0], last)
		}
		last = ids[len(ids)-1]
	}
}
