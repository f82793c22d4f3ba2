package pool

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/snowguid/snowguid/guid"
)

// Forever is the mark of a reserved worker: the end of the year 9999. So even a process that knows
// nothing of reservations can issue no ID with it.
const Forever = 253402300799999

// Reserve implements [guid.ManagedStore].
func (p *Pool) Reserve(ctx context.Context, l guid.Layout, worker int64, purpose string) error {
	for {
		err := p.do(ctx, p.claims, func() error { return p.tryReserve(ctx, l, worker, purpose) })
		retry, ok := errors.AsType[*guid.RetryError](err)
		if !ok {
			return err
		}
		select {
		case <-time.After(max(retry.After, 10*time.Millisecond)):
		case <-ctx.Done():
			return fmt.Errorf("%w while waiting: %w", ctx.Err(), retry.Err)
		}
	}
}

func (p *Pool) tryReserve(ctx context.Context, l guid.Layout, worker int64, purpose string) error {
	if err := CheckReservation(l, worker, purpose); err != nil {
		return err
	}
	caller := clockAt(time.Now())
	for refused := (refusals{}); ; {
		v, err := p.read(ctx, l.String(), []int64{worker}, caller, false)
		if err != nil {
			return err
		} else if v.Fenced != nil { // the worker may have a holder that has yet to come back
			return v.Fenced()
		}
		old := v.record(worker)
		// The worker's new user may go by either clock, so the mark must have passed by both.
		err = CheckReservable(describe(&v, old), time.UnixMilli(min(v.Now, caller.now())), purpose)
		if err != nil || old.Mark == Forever && old.Holder == purpose {
			return err
		}
		next := Record{Worker: worker, Mark: Forever, Floor: Forever, Token: "RESERVED", Holder: purpose}
		if swapped, err := p.swap(ctx, v, old, next, refused); swapped || err != nil {
			return err
		}
	}
}

// CheckReservation checks the arguments of Reserve.
func CheckReservation(l guid.Layout, worker int64, purpose string) error {
	if !IsText(purpose) {
		return errors.New("the purpose " + TextRule)
	}
	return l.CheckWorkers(worker, worker)
}

// TextRule says what [IsText] accepts.
const TextRule = "must be 1 to 255 bytes of UTF-8, with no NUL"

// IsText reports whether every database would store s unchanged.
func IsText(s string) bool {
	return s != "" && len(s) <= 255 && utf8.ValidString(s) && !strings.ContainsRune(s, 0)
}

// CheckReservable returns why w cannot be reserved for purpose, if it cannot.
func CheckReservable(w guid.WorkerInfo, now time.Time, purpose string) error {
	switch {
	case w.State == guid.WorkerHeld:
		return fmt.Errorf("%w: %d, by %q", guid.ErrWorkerHeld, w.Worker, w.Holder)
	case w.State == guid.WorkerReserved && w.Holder != "" && w.Holder != purpose:
		return fmt.Errorf("%w: %d is reserved for %q", guid.ErrWorkerHeld, w.Worker, w.Holder)
	case w.State == guid.WorkerDamaged:
		return fmt.Errorf("%w, perhaps: the record of worker %d is unreadable", guid.ErrWorkerHeld, w.Worker)
	case w.Mark.After(now):
		return fmt.Errorf("%w: %d may have issued IDs with times up to %s", guid.ErrWorkerHeld, w.Worker, stamp(w.Mark))
	}
	return nil
}
