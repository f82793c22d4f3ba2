package storetest_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/snowguid/snowguid/guid"
)

type flaw string

const (
	sharesWorkers        flaw = "sharesWorkers"
	ignoresLayout        flaw = "ignoresLayout"
	ignoresContext       flaw = "ignoresContext"
	choosesAnyWorker     flaw = "choosesAnyWorker"
	choosesLowestWorker  flaw = "choosesLowestWorker"
	forgetsNearMarks     flaw = "forgetsNearMarks"
	forgetsDeadMarks     flaw = "forgetsDeadMarks"
	keepsDeadOwners      flaw = "keepsDeadOwners"
	extendWritesNothing  flaw = "extendWritesNothing"
	extendWritesOnce     flaw = "extendWritesOnce"
	extendLowers         flaw = "extendLowers"
	extendIgnoresOwner   flaw = "extendIgnoresOwner"
	releaseKeepsMark     flaw = "releaseKeepsMark"
	releaseIgnoresFloor  flaw = "releaseIgnoresFloor"
	releaseRaises        flaw = "releaseRaises"
	releaseLowersForeign flaw = "releaseLowersForeign"
	releaseFreesForeign  flaw = "releaseFreesForeign"

	claimReserves flaw = "claimReserves" // allowed, but it can hide a flaw of Extend
)

const (
	window = time.Second
	linger = 150 * time.Millisecond // of a crashed lease; longer than one of the suite's polls
)

// flawedStore is a store in memory that is right except for its flaws.
type flawedStore struct {
	flaws   []flaw
	first   int64
	mu      sync.Mutex
	layout  string
	records []record
}

type record struct {
	owner   *flawedLease
	mark    time.Time
	expires time.Time // zero until the owner crashes
}

func (s *flawedStore) has(f flaw) bool { return slices.Contains(s.flaws, f) }

func (s *flawedStore) Claim(ctx context.Context, l guid.Layout, now time.Time) (guid.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil && !s.has(ignoresContext) {
		return nil, ctx.Err()
	}
	if s.layout != "" && s.layout != l.String() && !s.has(ignoresLayout) {
		return nil, guid.ErrInvalidLayout
	}
	s.layout = l.String()
	i, ok := s.choose(now)
	if !ok {
		return nil, &guid.RetryError{After: linger, Err: guid.ErrNoWorker}
	}
	r := &s.records[i]
	if s.has(forgetsNearMarks) && r.mark.Sub(now) < window/2 || s.has(forgetsDeadMarks) && r.owner != nil {
		r.mark = time.Time{}
	}
	lease := &flawedLease{store: s, record: r, worker: s.first + int64(i), floor: r.mark}
	r.owner, r.expires = lease, time.Time{}
	if ahead := now.Add(window).Truncate(time.Millisecond); s.has(claimReserves) && ahead.After(r.mark) {
		r.mark = ahead
	}
	return lease, nil
}

func (s *flawedStore) choose(now time.Time) (int, bool) {
	free := slices.DeleteFunc(rand.Perm(len(s.records)), func(i int) bool {
		r := s.records[i]
		expired := !r.expires.IsZero() && !now.Before(r.expires) && !s.has(keepsDeadOwners)
		return r.owner != nil && !expired && !s.has(sharesWorkers)
	})
	switch {
	case len(free) == 0:
		return 0, false
	case s.has(choosesAnyWorker):
		return free[0], true
	case s.has(choosesLowestWorker):
		return slices.Min(free), true
	}
	return slices.MinFunc(free, func(a, b int) int { return s.records[a].mark.Compare(s.records[b].mark) }), true
}

type flawedLease struct {
	store *flawedStore
	*record
	worker   int64
	floor    time.Time
	extended bool
}

func (l *flawedLease) Info() (int64, time.Time, time.Duration) { return l.worker, l.floor, window }

func (l *flawedLease) Extend(_ context.Context, mark time.Time) error {
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case l.owner != l && !s.has(extendIgnoresOwner):
		return guid.ErrLeaseLost
	case s.has(extendWritesNothing), s.has(extendWritesOnce) && l.extended:
	case mark.After(l.mark), s.has(extendLowers):
		l.mark = mark
	}
	l.extended = true
	return nil
}

func (l *flawedLease) Release(_ context.Context, last time.Time) error {
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if last.Before(l.floor) && !s.has(releaseIgnoresFloor) {
		last = l.floor
	}
	writes := last.Before(l.mark) && !s.has(releaseKeepsMark) || s.has(releaseRaises)
	if writes && (l.owner == l || s.has(releaseLowersForeign)) {
		l.mark = last
	}
	if l.owner == l || s.has(releaseFreesForeign) {
		l.owner = nil
	}
	return nil
}

func (l *flawedLease) crash() {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	l.expires = time.Now().Add(linger)
}
