package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/snowguid/snowguid/guid"
)

const (
	checkInterval  = 500 * time.Millisecond
	acquireTimeout = 15 * time.Second // so that an attempt which hangs makes way for another
	logInterval    = 10 * time.Second // between reports that attempts are failing
	// moveAfter is how long the clock must stay behind before another worker is taken. A shorter
	// glitch then costs no worker, and gives no ID a wrong time.
	moveAfter = 10 * time.Second
)

// A supervisor keeps guidd supplied with a generator. It waits for a store that is down, and
// replaces a generator whose clock has gone back. A generator cannot move by itself, because its IDs
// must increase. guidd promises that only within an answer, and above a request's after.
type supervisor struct {
	open    opener
	layout  guid.Layout
	clock   clock.Clock
	log     *slog.Logger
	started chan struct{} // closed when the first generator is held

	held     atomic.Pointer[holding] // written only by run; never nil again once it is set
	obstacle atomic.Pointer[error]   // what the latest attempt has met; never nil
	offset   atomic.Int64            // Stats.ClockOffset at the latest check, so that requests need no lock for it
}

// A holding is the generator in use, and the last counts of those before it. It never changes.
type holding struct {
	g       *guid.GUID
	retired []guid.Stats
}

func newSupervisor(open opener, l guid.Layout, wall clock.Clock, log *slog.Logger) *supervisor {
	s := &supervisor{open: open, layout: l, clock: wall, log: log, started: make(chan struct{})}
	s.obstacle.Store(new(errors.New("the store has not answered")))
	return s
}

// generator returns the generator in use, or why there is none.
func (s *supervisor) generator() (*guid.GUID, error) {
	if h := s.held.Load(); h != nil {
		return h.g, nil
	}
	return nil, errors.New("no worker is held yet: " + (*s.obstacle.Load()).Error()) // only its text: it is no request's own error
}

// stats returns those of the generator in use, or zeros, and those of the earlier ones.
func (s *supervisor) stats() (current guid.Stats, retired []guid.Stats) {
	if h := s.held.Load(); h != nil {
		return h.g.Stats(), h.retired
	}
	return guid.Stats{}, nil
}

// now returns the time that IDs carry, which is not the wall clock's during a step.
func (s *supervisor) now() time.Time { return s.clock.Now().Add(-time.Duration(s.offset.Load())) }

// run works until ctx ends. It returns an error only if the settings rule out a first generator.
func (s *supervisor) run(ctx context.Context) error {
	var logged time.Time
	for notBehind := time.Now(); ctx.Err() == nil; {
		stats, _ := s.stats()
		s.offset.Store(int64(stats.ClockOffset))
		h := s.held.Load()
		if h != nil && !isBehind(h.g) {
			notBehind = time.Now()
		} else if h == nil || time.Since(notBehind) >= moveAfter {
			switch g, err := s.acquire(ctx); {
			case err == nil:
				s.install(g)
				notBehind = time.Now()
			case h == nil && waitingIsNoUse(err):
				return err
			case ctx.Err() == nil && time.Since(logged) >= logInterval:
				s.log.Warn("no worker could be claimed; retrying", "error", err)
				logged = time.Now()
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(checkInterval):
		}
	}
	return nil
}

func isBehind(g *guid.GUID) bool { return errors.Is(g.Ready(), guid.ErrClockRollback) }

func (s *supervisor) acquire(ctx context.Context) (g *guid.GUID, err error) {
	ctx, cancel := context.WithTimeout(ctx, acquireTimeout)
	defer cancel()
	store, err := s.open(ctx)
	if err == nil {
		g, err = guid.Acquire(ctx, watchedStore{store, &s.obstacle}, guid.WithLayout(s.layout), guid.WithClock(s.clock), guid.WithLogger(s.log))
	}
	if err != nil {
		s.obstacle.Store(new(err))
		return nil, err
	}
	s.open = always(store) // every later worker must come from the same store
	return g, nil
}

// install puts g to use. The old generator was kept until now, so that it still serves if there is
// no spare worker, or if the clock has come back meanwhile.
func (s *supervisor) install(g *guid.GUID) {
	old, unused := s.held.Load(), g
	if old == nil {
		s.held.Store(&holding{g: g})
		close(s.started)
		return
	}
	if isBehind(old.g) {
		last := old.g.Stats()
		last.WorkerChanges++
		s.held.Store(&holding{g, append(slices.Clip(old.retired), last)})
		s.log.Warn("the clock has stayed behind, so IDs go on from its time with another worker",
			"behind", last.Lead.String(), "old_worker", old.g.Worker(), "worker", g.Worker())
		unused = old.g
	}
	if err := unused.Close(); err != nil {
		s.log.Warn("an unused worker could not be released", "worker", unused.Worker(), "error", err)
	}
}

// close releases the worker. It may be called only once run has returned.
func (s *supervisor) close() error {
	if h := s.held.Load(); h != nil {
		return h.g.Close()
	}
	return nil
}

// A watchedStore records how each claim went, because Acquire waits out some answers without returning.
type watchedStore struct {
	guid.Store
	obstacle *atomic.Pointer[error]
}

func (w watchedStore) Claim(ctx context.Context, l guid.Layout, now time.Time) (guid.Lease, error) {
	lease, err := w.Store.Claim(ctx, l, now)
	obstacle := err
	if err == nil {
		worker, floor, _ := lease.Info()
		obstacle = fmt.Errorf("worker %d is being claimed", worker)
		if floor.After(now) {
			obstacle = fmt.Errorf("worker %d cannot be used until %s, the mark of its last holder", worker, floor.UTC().Format(time.RFC3339))
		}
	}
	w.obstacle.Store(&obstacle)
	return lease, err
}
