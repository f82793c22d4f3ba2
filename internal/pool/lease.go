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

// readEvery is how often a renewal reads the store though it need not. That records a new history
// which no claim has met; unrecorded, it would take the same half as the one after it.
const readEvery = 10 * time.Minute

type lease struct {
	pool       *Pool
	layout     string
	floor      int64
	localClock bool
	skew       time.Duration // as of the latest renewal that the server answered
	agreed     callerClock   // the caller's clock, when the server last agreed with it

	record   Record    // the latest that the server has confirmed; empty, but for Worker, once released
	reserved int64     // the highest mark asked for and confirmed; a fence can put the record's beyond it
	read     time.Time // the process's time at the claim, or at the latest read for readEvery
	version  string    // of the store, when the lease last read it and then wrote
	// pending has the tokens of the writes since record, which may or may not have happened. Each is
	// made just before its write and used once, so that copies of a process write different ones.
	pending []string
}

func (l *lease) Info() (int64, time.Time, time.Duration) {
	return l.record.Worker, time.UnixMilli(l.floor), l.pool.Window
}

func (l *lease) owns(r *Record) bool {
	return r.Token != "" && !r.Inherited && (r.Token == l.record.Token || slices.Contains(l.pending, r.Token))
}

// lostByServer reports whether the server has lost the lease's latest write, and has no later one.
func (l *lease) lostByServer(r *Record) bool {
	if order, ok := tokenOrder(r.Token); ok && !r.Inherited {
		ours, _ := tokenOrder(l.record.Token)
		return order < ours
	}
	// A record that is released has no token to compare. Those before the claim are under its floor.
	return !r.Exists || r.Inherited || !r.Damaged && r.Mark <= l.floor
}

// lasts reports whether the reservation covers now. Nobody takes a worker over until it has ended.
func (l *lease) lasts(now int64) bool { return l.record.Token != "" && l.reserved >= now }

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

func (l *lease) readAndRenew(ctx context.Context, asked int64, caller callerClock, paced bool) error {
	p, worker := l.pool, l.record.Worker
	notOurs := fmt.Errorf("%w: the record of worker %d is not ours any more", guid.ErrLeaseLost, worker)
	for refused := (refusals{}); ; {
		v, err := p.read(ctx, l.layout, []int64{worker}, caller, paced)
		if v.Now != 0 {
			l.skew = v.Skew
		}
		old := v.record(worker)
		owns, floor := l.owns(&old), old.Floor
		switch {
		case v.Ready && v.Unusable == nil && !owns && !l.lostByServer(&old):
			return notOurs // whatever the clocks say: a restored snapshot has both faults
		case err != nil:
			return err
		case owns && (l.lasts(caller.now()) || v.Version == l.version):
		case !owns && l.lasts(max(v.Now, caller.now())): // a slow server must not revive a lease
			if floor, err = l.takeBack(ctx, &v, &old); err != nil {
				return err
			}
		default: // the lease ran out, and the server may have lost the claim of a successor
			return notOurs
		}
		renewed, err := l.write(old, floor, asked, func(next Record) (bool, error) { return p.swap(ctx, v, old, next, refused) })
		if renewed {
			l.version = v.Version
			if !paced {
				l.agreed = caller
			}
		}
		if renewed || err != nil {
			return err
		}
	}
}

// takeBack prepares to replace a record that the server has lost, and returns the floor to write.
// It pauses claims, because other holders' records are likely to be lost too.
func (l *lease) takeBack(ctx context.Context, v *View, old *Record) (floor int64, err error) {
	if l.pool.durable != nil && v.Fenced == nil {
		err = l.pool.durable.Pause(ctx, v)
	}
	return max(l.record.Floor, old.Mark, v.Fence), err
}

// write has swap replace old with a record of this lease, under a new token.
func (l *lease) write(old Record, floor, asked int64, swap func(next Record) (bool, error)) (bool, error) {
	next := l.pool.owned(old.Worker, max(asked, l.reserved, old.Mark), floor, tokenAfter(0, l.record.Token, old.Token))
	swapped, err := swap(next)
	if err != nil {
		l.pending = append(l.pending[max(0, len(l.pending)-maxPending):], next.Token)
	} else if swapped {
		l.record, l.reserved, l.pending = next, max(l.reserved, asked), nil
	}
	return swapped, err
}

// Release asks nothing of the clocks.
func (l *lease) Release(ctx context.Context, last time.Time) error {
	p, worker := l.pool, l.record.Worker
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
			switch {
			case l.owns(&old):
			case l.lostByServer(&old) && l.lasts(max(v.Now, l.agreed.now())): // a slower successor still needs the mark
				mark = l.reserved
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

// readToRelease opens only a durable store. Any other's next fence will cover the lease's mark.
func (l *lease) readToRelease(ctx context.Context) (View, error) {
	p, workers := l.pool, []int64{l.record.Worker}
	if p.durable == nil {
		return p.backend.Read(ctx, workers)
	}
	return p.read(ctx, l.layout, workers, l.agreed, true)
}
