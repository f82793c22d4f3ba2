package pool

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/snowguid/snowguid/guid"
)

func state(v *View, r *Record) guid.WorkerState {
	switch {
	case r.Damaged:
		return guid.WorkerDamaged
	case r.Mark == Forever:
		return guid.WorkerReserved
	case r.Token == "":
		return guid.WorkerFree
	case r.leased(v.Now) && !v.markTooFarAhead(r):
		return guid.WorkerHeld
	}
	return guid.WorkerExpired
}

func describe(v *View, r Record) guid.WorkerInfo {
	info := guid.WorkerInfo{Worker: r.Worker, State: state(v, &r), Holder: r.Holder}
	if r.Exists && !r.Damaged && r.Mark != Forever {
		info.Mark = time.UnixMilli(r.Mark).UTC()
	}
	return info
}

// List is Workers of [guid.ManagedStore].
func (p *Pool) List(ctx context.Context) (workers []guid.WorkerInfo, err error) {
	err = p.do(ctx, p.claims, func() error {
		v, err := p.backend.Read(ctx, nil)
		for _, worker := range slices.Sorted(maps.Keys(v.Records)) {
			workers = append(workers, describe(&v, v.record(worker)))
		}
		return err
	})
	return workers, err
}

// Reset implements [guid.ManagedStore].
func (p *Pool) Reset(ctx context.Context, worker int64, force bool) error {
	return p.do(ctx, p.claims, func() error {
		for refused := (refusals{}); ; {
			v, skewErr, err := p.compare(ctx, []int64{worker}, clockAt(time.Now()))
			if err != nil || v.Skew.Abs() > p.Skew { // on a wrong clock, the server shows a live holder as expired
				return cmp.Or(err, skewErr)
			}
			old := v.record(worker)
			mark, err := ResetMark(describe(&v, old), time.UnixMilli(v.Now), force)
			if err != nil || old.Token == "" && !old.Damaged && mark.UnixMilli() == old.Mark {
				return err
			}
			if !v.Ready || v.Fenced != nil {
				return p.refuseUntilFencePasses(ctx, v)
			}
			if old.Damaged { // its holder, if it has one, will not know until it next renews
				mark = mark.Add(max(p.Window, v.Reach-p.Skew))
			}
			floor := max(mark.UnixMilli(), v.Fence)
			if swapped, err := p.swap(ctx, v, old, Record{Worker: worker, Mark: floor, Floor: floor}, refused); swapped || err != nil {
				return err
			}
		}
	})
}

// refuseUntilFencePasses sets the fence if nobody has, so that a later Reset can succeed.
func (p *Pool) refuseUntilFencePasses(ctx context.Context, v View) error {
	err := v.Unusable
	if !v.Ready && err == nil {
		err = p.backend.Open(ctx, v, v.Layout)
	}
	return cmp.Or(err, fmt.Errorf("%w, perhaps: the server may have lost data, and holders have yet to come back; "+
		"try again when claims have resumed, in 12s by default", guid.ErrWorkerHeld))
}

// ResetMark returns the mark that a reset leaves w with, or why it must leave w alone.
func ResetMark(w guid.WorkerInfo, now time.Time, force bool) (time.Time, error) {
	switch {
	case w.State == guid.WorkerHeld:
		return now, fmt.Errorf("%w: %d, by %q", guid.ErrWorkerHeld, w.Worker, w.Holder)
	case w.State == guid.WorkerReserved && force:
		return now, nil
	case w.State == guid.WorkerReserved:
		return now, fmt.Errorf("%w: worker %d is reserved for %q, whose IDs could repeat unless it has stopped", guid.ErrUnsafeReset, w.Worker, w.Holder)
	case w.State != guid.WorkerDamaged && w.Mark.IsZero():
		return now, fmt.Errorf("%w: %d has never been used", guid.ErrInvalidWorker, w.Worker)
	case w.State != guid.WorkerDamaged && !w.Mark.After(now):
		return w.Mark, nil
	case force:
		return now, nil
	case w.State == guid.WorkerDamaged:
		return now, fmt.Errorf("%w: the mark of worker %d is unreadable, so any ID that it has issued with a time after %s could repeat",
			guid.ErrUnsafeReset, w.Worker, stamp(now))
	}
	return now, fmt.Errorf("%w: any ID that worker %d has issued with a time from %s to %s could repeat",
		guid.ErrUnsafeReset, w.Worker, stamp(now), stamp(w.Mark))
}
