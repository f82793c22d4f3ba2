package pool

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/snowguid/snowguid/guid"
)

type lease struct {
	pool       *Pool
	layout     string
	floor      int64
	localClock bool
	skew       time.Duration // as of the latest renewal that the server answered
	record     Record        // the latest that the server has confirmed; empty, but for Worker, once released
	// pending is the token of a write that may or may not have happened. It is made only just
	// before that write, so that copies of a process do not share it.
	pending  string
	replaced [16]string // the latest tokens before record's, which a replica that has lagged may show
}

// confirm replaces the lease's token with the pending one, which the server has.
func (l *lease) confirm() {
	copy(l.replaced[1:], l.replaced[:])
	l.replaced[0], l.record.Token, l.pending = l.record.Token, l.pending, ""
}

// lostByServer reports whether the server has lost the lease's latest write, and has none by anyone else.
func (l *lease) lostByServer(r *Record) bool {
	return !r.Exists || r.Inherited || r.Token != "" && slices.Contains(l.replaced[:], r.Token)
}

func (l *lease) Info() (int64, time.Time, time.Duration) {
	return l.record.Worker, time.UnixMilli(l.floor), l.pool.Window
}

func (l *lease) owns(r *Record) bool {
	return r.Token != "" && !r.Inherited && (r.Token == l.record.Token || r.Token == l.pending)
}

func (l *lease) Extend(ctx context.Context, mark time.Time) error {
	p, worker := l.pool, l.record.Worker
	caller := clockAt(mark.Add(-p.Window))
	return p.do(ctx, p.leases, func() error {
		for refused := (refusals{}); ; {
			v, err := p.read(ctx, l.layout, []int64{worker}, caller)
			if v.Now != 0 {
				l.skew = v.Skew
			}
			if err != nil {
				return err
			}
			old := v.record(worker)
			next := Record{Worker: worker, Floor: old.Floor, Holder: Holder(), Reach: p.Window + p.Skew}
			switch {
			case l.owns(&old):
				if old.Token == l.pending {
					l.confirm()
				}
			case l.lostByServer(&old) && l.record.leased(v.Now): // nobody takes over while a mark is ahead
				next.Floor = max(l.floor, old.Mark, v.Fence)
			default:
				return fmt.Errorf("%w: the record of worker %d is not ours any more", guid.ErrLeaseLost, worker)
			}
			if l.pending == "" {
				l.pending = rand.Text()
			}
			next.Token, next.Mark = l.pending, max(mark.UnixMilli(), old.Mark, next.Floor, l.record.Mark)
			if swapped, err := p.swap(ctx, v, old, next, refused); err != nil {
				return err
			} else if swapped {
				// A fence can put the record's mark beyond what this holder has asked for.
				l.record.Mark = max(l.record.Mark, mark.UnixMilli())
				l.confirm()
				return nil
			}
		}
	})
}

// Release asks nothing of the clocks, and so opens no store.
func (l *lease) Release(ctx context.Context, last time.Time) error {
	p, worker := l.pool, l.record.Worker
	defer func() { l.record, l.pending = Record{Worker: worker}, "" }()
	return p.do(ctx, p.leases, func() error {
		for refused := (refusals{}); ; {
			v, err := p.backend.Read(ctx, []int64{worker})
			old := v.record(worker)
			if err != nil || !v.Ready || !l.owns(&old) {
				return err
			}
			if v.Unusable != nil {
				return v.Unusable
			}
			next := Record{Worker: worker, Mark: max(min(old.Mark, last.UnixMilli()), old.Floor), Floor: old.Floor}
			if swapped, err := p.swap(ctx, v, old, next, refused); swapped || err != nil {
				return err
			}
		}
	})
}
