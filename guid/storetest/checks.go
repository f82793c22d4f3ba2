package storetest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/snowguid/snowguid/guid"
)

func (s suite) eachWorkerHasOneOwner() {
	leases, errs := make([]*held, s.workers), make([]error, s.workers)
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

// The mark lies beyond any that Claim wrote, and last lies beyond the mark. Since Release only
// lowers, nothing but Extend can have told the store the floor that comes next.
func (s suite) extendRaisesTheMark() {
	lease := s.claim()
	s.extend(lease, 0)
	mark := s.extend(lease, step)
	s.release(lease, mark.Add(time.Millisecond))
	if _, floor, _ := s.claim().Info(); !floor.Equal(mark) {
		s.Fatalf("the floor is %v, want %v: Extend must write the mark, and Release must never raise it", floor, mark)
	}
}

func (s suite) extendNeverLowersTheMark() {
	lease := s.claim()
	mark := s.extend(lease, step)
	s.must(lease.Extend(s.Context(), mark.Add(-step)))
	s.release(lease, mark)
	s.wantFloor(s.claim(), mark)
}

func (s suite) releaseLowersTheMarkToLast() {
	lease := s.claim()
	last := s.extend(lease, 0).Add(-time.Millisecond)
	s.release(lease, last)
	s.wantFloor(s.claim(), last)
}

func (s suite) releaseKeepsTheFloor() {
	mark := s.useAndRelease(s.claim())
	idle := s.claim()
	s.extend(idle, step)
	s.release(idle, mark.Add(-time.Hour))
	s.wantFloor(s.claim(), mark)
}

// The one ready worker is neither the lowest nor the highest, and is asked for too often to be
// found by luck.
func (s suite) passedMarkIsPreferred() {
	for _, lease := range []*held{s.claim(), s.claim(), s.claim()} {
		if worker, _, _ := lease.Info(); worker == firstWorker+1 {
			s.release(lease, time.Time{})
		} else {
			s.useAndRelease(lease)
		}
	}
	for range 16 {
		lease := s.claim()
		if worker, floor, _ := lease.Info(); floor.After(time.Now()) {
			s.Fatalf("got worker %d, reserved until %v, though another was ready", worker, floor)
		}
		s.release(lease, time.Time{})
	}
}

func (s suite) anotherLayoutIsRefused() {
	s.extend(s.claim(), 0)
	s.wantRefusal(guid.Twitter(), guid.ErrInvalidLayout)
	s.claim()
}

func (s suite) endedContextClaimsNothing() {
	s.release(s.claim(), time.Time{})
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	if _, err := s.claimOnce(ctx, guid.Standard()); !errors.Is(err, context.Canceled) {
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

func (s suite) markSurvivesACrash() {
	dead := s.claim()
	s.extend(dead, 0)
	mark := s.extend(dead, step)
	if _, floor, _ := s.takeOver(dead).Info(); floor.Before(mark) {
		s.Fatalf("the floor is %v, though the dead holder had reserved until %v", floor, mark)
	}
}

func (s suite) formerOwnerCannotExtend() {
	former := s.claim()
	s.extend(former, 0)
	mark := s.extend(s.takeOver(former), 0)
	if err := former.Extend(s.Context(), mark.Add(step)); !errors.Is(err, guid.ErrLeaseLost) {
		s.Fatalf("a former owner's Extend returned %v, want ErrLeaseLost", err)
	}
}

// The former owner has not been told of its loss, so the store itself must refuse it.
func (s suite) formerOwnerReleasesNothing() {
	former := s.claim()
	s.extend(former, 0)
	owner := s.takeOver(former)
	mark := s.extend(owner, step)
	s.release(former, time.Time{})
	s.wantRefusal(guid.Standard(), guid.ErrNoWorker)
	s.release(owner, mark)
	s.wantFloor(s.claim(), mark)
}
