package guid

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	minBackoff     = 10 * time.Millisecond
	maxBackoff     = 250 * time.Millisecond // short, because each moment of it is taken from the window
	maxInterval    = 10 * time.Second       // so that nearly all of a long window is left when an outage begins
	releaseTimeout = 2 * time.Second
)

// A keeper keeps an acquired sequencer's mark ahead of the clock, from its own goroutine.
//
// Uniqueness rests on the order of its steps. The store has confirmed a mark before the sequencer
// hears of it, and the sequencer has halted before a release lowers the mark.
type keeper struct {
	*settings
	store Store
	seq   *sequencer

	lease   Lease // nil while it is lost
	worker  int64 // of the latest lease
	window  time.Duration
	mark    time.Time  // the highest that the store has confirmed for lease
	written time.Time  // the highest that it may have written
	server  ClockLease // the latest lease, even once released, if it has a clock

	// What has been logged, and still holds.
	failing, overruled, skewed bool

	background bool // Acquire has made the first claim, and the keeper's own goroutine has taken over
	cancel     context.CancelFunc
	stopped    chan error // receives the result of the final release
}

func (k *keeper) start() {
	ctx, cancel := context.WithCancel(context.Background())
	k.background, k.cancel, k.stopped = true, cancel, make(chan error, 1)
	go func() {
		k.keep(ctx)
		k.stopped <- k.releaseWorker()
	}()
}

// interval is the time between renewals, and the most that one may take.
func (k *keeper) interval() time.Duration { return min(k.window/3, maxInterval) }

// keep renews at each interval, or sooner if the sequencer prompts it.
func (k *keeper) keep(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
			return
		case <-k.seq.prompts():
		case <-systemClock.After(k.interval()):
		}
		rested := systemClock.After(minBackoff)
		k.renewUntilDone(ctx)
		select { // calls that stay at the mark, as under a large MaxDrift, must not flood the store
		case <-ctx.Done():
		case <-rested:
		}
	}
}

// renewUntilDone returns once a renewal has succeeded, or ctx has ended.
func (k *keeper) renewUntilDone(ctx context.Context) {
	for backoff := minBackoff; ; backoff = min(2*backoff, maxBackoff) {
		err := k.renew(ctx)
		if ctx.Err() != nil {
			return
		}
		if k.report(err); err == nil || sleep(ctx, nil, backoff/2+rand.N(backoff/2)) != nil {
			return
		}
	}
}

// report passes on how a renewal went, and logs the start and the end of each run of failures.
func (k *keeper) report(err error) {
	switch {
	case !k.background: // waits in Acquire are not renewals
		return
	case err == nil && k.failing:
		k.log().Info("the lease is being renewed again", "worker", k.worker, "until", k.mark)
	case err != nil && !k.failing:
		k.log().Warn("the lease could not be renewed; retrying", "worker", k.worker, "until", k.mark, "error", err)
	}
	if err != nil {
		k.seq.renewalFailed(err, !k.failing)
	}
	k.failing = err != nil
}

// renew extends the lease, or replaces it.
func (k *keeper) renew(ctx context.Context) error {
	if k.lease == nil {
		return k.claim(ctx)
	}
	mark, err := k.extend(ctx, k.lease)
	if mark.After(k.written) && !errors.Is(err, ErrClockJump) {
		k.written = mark
	}
	if errors.Is(err, ErrLeaseLost) {
		k.seq.halt() // before the log, which may block
		k.report(err)
		return k.replaceLease(ctx)
	} else if err != nil {
		return err
	}
	if mark.After(k.mark) {
		k.mark = mark
	}
	k.seq.allow(k.mark)
	if k.written.Sub(mark) > k.window && !k.seq.lastUsed().After(mark) {
		return k.giveBack(ctx)
	}
	return nil
}

// giveBack returns unused time that lies far ahead of a clock which has gone back. After a crash,
// such a mark would keep the worker from use. Only a release can lower it, and that cannot be tried
// twice, so a write first makes sure that the store is working.
func (k *keeper) giveBack(ctx context.Context) error {
	k.written = k.written.Add(time.Millisecond)
	if err := k.write(ctx, k.lease, k.written); err != nil && !errors.Is(err, ErrClockJump) {
		return err
	}
	k.log().Warn("the clock has gone back; giving up the part of the lease that is far ahead of it", "worker", k.worker, "until", k.written)
	return k.replaceLease(ctx)
}

// replaceLease releases the worker and claims one, perhaps the same.
func (k *keeper) replaceLease(ctx context.Context) error {
	if err := k.releaseWorker(); err != nil {
		k.log().Warn("the worker could not be released", "worker", k.worker, "error", err)
	}
	return k.claim(ctx)
}

// extend sets the mark a window from now, and returns it once it is durable.
func (k *keeper) extend(ctx context.Context, lease Lease) (time.Time, error) {
	now, err := k.now(ctx)
	if err != nil {
		return time.Time{}, err
	}
	_, _, window := lease.Info()
	mark := roundUp(now.Add(window))
	return mark, k.write(ctx, lease, mark)
}

func (k *keeper) write(ctx context.Context, lease Lease, mark time.Time) error {
	ctx, cancel := k.attempt(ctx)
	defer cancel()
	err := lease.Extend(ctx, mark)
	k.noteSkew(lease)
	return err
}

// attempt bounds a background call to the store, so that one which hangs leaves time for another.
func (k *keeper) attempt(ctx context.Context) (context.Context, context.CancelFunc) {
	if !k.background { // Acquire's caller sets the bound
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, k.interval())
}

// releaseWorker stops the sequencer, and only then releases the worker and the time that it has not used.
func (k *keeper) releaseWorker() error {
	k.seq.halt()
	lease := k.lease
	if k.lease = nil; lease == nil {
		return nil
	}
	return release(lease, k.seq.lastUsed())
}

// stop ends the keeper's goroutine, and waits for its release unless the store hangs.
func (k *keeper) stop() (err error) {
	k.cancel()
	select {
	case err = <-k.stopped:
	case <-systemClock.After(releaseTimeout + time.Second):
		err = context.DeadlineExceeded
	}
	if err != nil {
		return fmt.Errorf("guid: the generator is closed, but its worker was not released: %w", err)
	}
	return nil
}

func release(lease Lease, last time.Time) error {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	return lease.Release(ctx, last)
}

func roundUp(t time.Time) time.Time {
	return t.Add(time.Millisecond - 1).Truncate(time.Millisecond).UTC()
}
