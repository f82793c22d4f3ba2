package pool

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/snowguid/snowguid/guid"
)

// maxPending is more than the attempts in an outage of the default window. A write that is
// forgotten and then takes effect costs only the lease.
const maxPending = 1024

// readEvery is how often a renewal reads the store though it need not. The read makes the store notice
// a failover that no claim has met. Otherwise the next failover would come back to the same half.
const readEvery = 10 * time.Minute

// A lease is the hold on one worker. One goroutine uses it at a time.
type lease struct {
	pool       *Pool
	layout     string
	floor      int64
	claimed    int64 // the caller's time at the claim
	localClock bool
	skew       time.Duration // as of the latest renewal that the server answered
	agreed     callerClock   // the caller's clock, when the server last agreed with it

	record    Record    // the latest that the server has confirmed; empty, but for Worker, once released
	confirmed int64     // the highest mark asked for and confirmed; a fence can put the record's beyond it
	read      time.Time // the process's time at the claim, or at the latest read for readEvery
	version   string    // of the store, when the lease last read it and then wrote
	// pending has the tokens of the writes since record, which may or may not have happened. Each is
	// made just before its write and used once, so that copies of a process write different ones.
	pending []string
}

func (l *lease) Info() (int64, time.Time, time.Duration) {
	return l.record.Worker, time.UnixMilli(l.floor), l.pool.Window
}

// An ownership is what a record on the server means to a lease.
type ownership int

const (
	ours      ownership = iota // the lease wrote it
	forgotten                  // the server has lost the lease's latest write, and has no later one
	theirs                     // a successor, an operator or a copy of this process wrote it, or it is damaged
)

func (l *lease) ownership(r *Record) ownership {
	order, ordered := TokenOrder(r.Token)
	latest, _ := TokenOrder(l.record.Token)
	switch {
	case !r.Exists || r.Inherited:
		return forgotten
	case r.Token != "" && (r.Token == l.record.Token || slices.Contains(l.pending, r.Token)):
		return ours
	case ordered && order < latest:
		return forgotten
	// A released record has only its mark to show its age. That can be above the floor and still be
	// from before the claim, if the claim found the store empty and a restore has since filled it.
	case !ordered && !r.Damaged && (r.Mark <= l.floor || r.Mark < l.claimed):
		return forgotten
	}
	return theirs
}

// lasts reports whether the lease's mark covers now. Nobody takes the worker over until it has passed.
func (l *lease) lasts(now int64) bool { return l.record.Token != "" && l.confirmed >= now }

// Extend is one swap if the backend is durable and nothing is amiss. Otherwise it reads first.
func (l *lease) Extend(ctx context.Context, mark time.Time) error {
	p, asked := l.pool, mark.UnixMilli()
	caller := clockAt(mark.Add(-p.Window))
	// If the caller's clock has kept pace with its monotonic one, any new skew is likelier to be the
	// server's fault. Stopping for that would stop every holder at once.
	paced := p.durable != nil && millis(caller.now()-l.agreed.now()).Abs() <= p.Skew
	return p.do(ctx, p.leases, func() error {
		if time.Since(l.read) >= readEvery {
			l.read = time.Now() // even if it fails: a busy pool may have time for only one request
		} else if paced && l.lasts(caller.now()) {
			renewed, err := l.write(l.record, l.record.Floor, asked, func(next Record) (bool, error) {
				sent := caller.now()
				now, swapped, err := p.durable.SwapOwn(ctx, l.record, next)
				if err == nil {
					l.skew = leastSkew(sent, now, caller.now())
				}
				return swapped, err
			})
			if renewed || err != nil {
				return err
			}
		}
		return l.readAndRenew(ctx, asked, caller, paced)
	})
}

// readAndRenew renews the lease if nobody else can have had the worker since its latest write.
//
// A claim takes a worker only after its mark has passed. So while the lease lasts it has no successor,
// whatever the server has forgotten. After that, only the record can show that there is none, and only
// if the store has lost no data since the lease last read it.
//
//	The record is   The lease lasts   It has run out
//	ours            renew             renew if the store's version is the same; otherwise lost
//	forgotten       take it back      lost
//	theirs          lost              lost
func (l *lease) readAndRenew(ctx context.Context, asked int64, caller callerClock, paced bool) error {
	p, worker := l.pool, l.record.Worker
	lost := fmt.Errorf("%w: the record of worker %d is not ours any more", guid.ErrLeaseLost, worker)
	for refused := (refusals{}); ; {
		v, err := p.read(ctx, l.layout, []int64{worker}, caller, paced)
		if v.Now != 0 {
			l.skew = v.Skew
		}
		old := v.record(worker)
		whose, floor := l.ownership(&old), old.Floor
		switch {
		// A reservation counts in whatever state the store is, since a restored snowguid_next() uses its
		// worker before the tables are whole.
		case whose == theirs && old.Mark == Forever:
			p.lostToRestore.Store(new(time.Now()))
			err = lost
		// This comes before the error too, which may be about the clocks. A process restored from a
		// snapshot has a wrong clock, and must stop issuing at once.
		case whose == theirs && v.Ready && v.Unusable == nil:
			err = lost
		case err != nil:
		case whose == ours && (l.lasts(caller.now()) || v.Version == l.version):
		case whose == forgotten && l.lasts(max(v.Now, caller.now())): // by both clocks, since either may be slow
			floor, err = l.takeBack(ctx, &v, &old)
		default:
			err = lost
		}
		if err != nil {
			return err
		}
		renewed, err := l.write(old, floor, asked, func(next Record) (bool, error) { return p.swap(ctx, v, old, next, refused) })
		if renewed {
			l.version = v.Version
			if !paced { // so the read has compared the clocks
				l.agreed = caller
			}
		}
		if renewed || err != nil {
			return err
		}
	}
}

// takeBack prepares to replace a record that the server has lost, and returns the floor to write.
// It begins a pause, because other holders' records are likely to be lost too.
func (l *lease) takeBack(ctx context.Context, v *View, old *Record) (floor int64, err error) {
	if l.pool.durable != nil && v.Fenced == nil {
		err = l.pool.durable.Pause(ctx, v)
	}
	return max(l.record.Floor, old.Mark, v.Fence), err
}

// write has swap replace old with a record of this lease, under a new token.
func (l *lease) write(old Record, floor, asked int64, swap func(next Record) (bool, error)) (bool, error) {
	next := l.pool.owned(old.Worker, max(asked, l.confirmed, old.Mark), floor, TokenAfter(0, l.record.Token, old.Token))
	swapped, err := swap(next)
	if err != nil {
		l.pending = append(l.pending[max(0, len(l.pending)-maxPending):], next.Token)
	} else if swapped {
		l.record, l.confirmed, l.pending = next, max(l.confirmed, asked), nil
	}
	return swapped, err
}

// Release frees the worker, and lowers its mark to last. The clocks need not agree for that.
// If the server has forgotten the record, Release writes it again, since a successor whose clock is
// behind needs the mark.
func (l *lease) Release(ctx context.Context, last time.Time) error {
	p, worker := l.pool, l.record.Worker
	if l.record.Token != "" {
		defer p.held.Add(-1)
	}
	defer func() { l.record, l.pending = Record{Worker: worker}, nil }()
	released := func(mark, floor int64) Record {
		return Record{Worker: worker, Mark: max(min(mark, last.UnixMilli()), floor), Floor: floor}
	}
	return p.do(ctx, p.leases, func() error {
		if p.durable != nil && l.record.Token != "" {
			if _, swapped, err := p.durable.SwapOwn(ctx, l.record, released(l.record.Mark, l.record.Floor)); swapped || err != nil {
				return err
			}
		}
		for refused := (refusals{}); ; {
			v, err := l.readToRelease(ctx)
			if err != nil || !v.Ready {
				return err
			}
			old := v.record(worker)
			mark, floor := old.Mark, old.Floor
			switch whose := l.ownership(&old); {
			case whose == ours:
			case whose == forgotten && l.lasts(max(v.Now, l.agreed.now())):
				mark = l.confirmed
				floor, err = l.takeBack(ctx, &v, &old)
			default:
				return nil
			}
			if err = cmp.Or(err, v.Unusable); err != nil {
				return err
			}
			if swapped, err := p.swap(ctx, v, old, released(mark, floor), refused); swapped || err != nil {
				return err
			}
		}
	})
}

// readToRelease returns a view that is not Ready if the store is to be left as it is:
//   - A store that is not durable is never opened. Its next fence will cover the lease's mark.
//   - Nor is one that has vanished whole. Opening it would begin a pause, for which the next test of a
//     suite that wipes its tables would have to wait. If a restore is under way, that brings its own pause.
func (l *lease) readToRelease(ctx context.Context) (View, error) {
	p, workers := l.pool, []int64{l.record.Worker}
	v, err := p.backend.Read(ctx, workers)
	if err != nil || p.durable == nil || v.Empty && v.Unusable == nil {
		return v, err
	}
	return p.read(ctx, l.layout, workers, l.agreed, true)
}
