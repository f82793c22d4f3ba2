package guid

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

const (
	minBackoff     = 10 * time.Millisecond
	maxBackoff     = 250 * time.Millisecond // short, because each moment of it is taken from the window
	maxInterval    = 10 * time.Second       // so that nearly all of a long window is left when an outage begins
	claimPoll      = 250 * time.Millisecond
	releaseTimeout = 2 * time.Second
)

// A keeper keeps an acquired sequencer's reservation ahead of the clock, from its own goroutine.
type keeper struct {
	*settings
	store Store
	seq   *sequencer

	lease   Lease // nil while it is lost
	worker  int64 // of the latest lease
	window  time.Duration
	mark    time.Time // the highest that the store has confirmed for lease
	asked   time.Time // the highest that it may have written
	failing bool      // a renewal has failed, and none has succeeded since

	cancel  context.CancelFunc
	stopped chan error // receives the result of the final release
}

func (k *keeper) start() {
	ctx, cancel := context.WithCancel(context.Background())
	k.cancel, k.stopped = cancel, make(chan error, 1)
	go func() {
		k.keep(ctx)
		k.stopped <- k.giveUp()
	}()
}

// interval is the time between renewals, and the most that one may take.
func (k *keeper) interval() time.Duration { return min(k.window/3, maxInterval) }

// keep renews at each interval, or sooner if a call has run past the mark.
func (k *keeper) keep(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-k.seq.prompts():
		case <-systemClock.After(k.interval()):
		}
		rested := systemClock.After(minBackoff)
		for backoff := minBackoff; ; backoff = min(2*backoff, maxBackoff) {
			err := k.renew(ctx)
			if ctx.Err() != nil {
				return
			}
			if k.report(err); err == nil {
				break
			}
			if _, err := k.seq.look(); err != nil {
				backoff = minBackoff // the store is not being asked, and calls will need it as soon as the clock is back
			}
			if sleep(ctx, nil, backoff/2+rand.N(backoff/2)) != nil {
				return
			}
		}
		select { // calls that stay at the mark, as under a large MaxDrift, must not flood the store
		case <-ctx.Done():
		case <-rested:
		}
	}
}

// report passes on how a renewal went, and logs the start and the end of each spell of failures.
func (k *keeper) report(err error) {
	switch {
	case k.window == 0: // waits in Acquire are not renewals
		return
	case err == nil && k.failing:
		k.log.Info("the reservation is being renewed again", "worker", k.worker, "until", k.mark)
	case err != nil && !k.failing:
		k.log.Warn("the reservation could not be renewed; retrying", "worker", k.worker, "until", k.mark, "error", err)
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
	if mark.After(k.asked) && !errors.Is(err, ErrClockJump) {
		k.asked = mark
	}
	switch {
	case errors.Is(err, ErrLeaseLost):
		k.seq.halt() // before the log, which may block
		k.report(err)
	case err != nil:
		return err
	default:
		if mark.After(k.mark) {
			k.mark = mark
		}
		k.seq.reserve(k.mark)
		if k.asked.Sub(mark) <= k.window || k.seq.lastUsed().After(mark) {
			return nil
		}
		// After a crash, a mark this far ahead would lock the worker out. Only a release can lower it,
		// and that cannot be tried twice, so first make sure that the store takes writes.
		k.asked = k.asked.Add(time.Millisecond)
		if err := k.write(ctx, k.lease, k.asked); err != nil && !errors.Is(err, ErrClockJump) {
			return err
		}
		k.log.Warn("the clock has gone back; giving up the time reserved ahead of it", "worker", k.worker, "until", k.asked)
	}
	if err := k.giveUp(); err != nil {
		k.log.Warn("the worker could not be released", "worker", k.worker, "error", err)
	}
	return k.claim(ctx)
}

// extend reserves a window from now, and returns the mark once it is durable.
func (k *keeper) extend(ctx context.Context, lease Lease) (time.Time, error) {
	now, err := k.seq.beginRenewal()
	if err != nil {
		return time.Time{}, err
	}
	_, _, window := lease.Info()
	mark := roundUp(now.wall.Add(window))
	return mark, k.write(ctx, lease, mark)
}

func (k *keeper) write(ctx context.Context, lease Lease, mark time.Time) error {
	ctx, cancel := k.attempt(ctx)
	defer cancel()
	return lease.Extend(ctx, mark)
}

// attempt bounds a background call to the store, so that one which hangs leaves time for another.
func (k *keeper) attempt(ctx context.Context) (context.Context, context.CancelFunc) {
	if k.window == 0 { // still in Acquire, whose caller sets the bound
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, k.interval())
}

// giveUp stops the sequencer, and only then releases the worker and the time that it has not used.
func (k *keeper) giveUp() error {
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

// claim gets a lease and puts the sequencer on it.
func (k *keeper) claim(ctx context.Context) error {
	var full *RetryError // the first answer that every worker is held
	var fullSince time.Duration
	for first := true; ; first = false {
		asked := realTime()
		err := k.tryClaim(ctx)
		retry, ok := errors.AsType[*RetryError](err)
		if !ok {
			return err
		}
		obstacle := retry.obstacle()
		if errors.Is(obstacle, ErrNoWorker) {
			if full == nil {
				full, fullSince, first = retry, realTime(), true
			} else if asked-fullSince >= full.After {
				return obstacle
			}
		}
		if k.report(obstacle); first {
			k.log.Warn("waiting for the store", "reason", obstacle.Error(), "for", retry.After)
		}
		if err := pause(ctx, nil, retry.After, claimPoll); err != nil {
			return fmt.Errorf("%w while waiting: %w", err, obstacle)
		}
	}
}

func (k *keeper) tryClaim(ctx context.Context) error {
	now, err := k.seq.beginRenewal()
	if err != nil {
		return err
	}
	attempt, cancel := k.attempt(ctx)
	lease, err := k.store.Claim(attempt, k.layout, now.wall)
	cancel()
	if err != nil {
		return err
	}
	if err = k.adopt(ctx, lease); err == nil {
		return nil
	}
	_, floor, _ := lease.Info()
	if err := release(lease, floor); err != nil {
		k.log.Warn("an unused worker could not be released", "error", err)
	}
	if errors.Is(err, ErrLeaseLost) {
		return &RetryError{After: claimPoll, Err: err}
	}
	return err
}

// adopt waits for a new lease's floor, makes its first reservation, and puts the sequencer on it.
func (k *keeper) adopt(ctx context.Context, lease Lease) error {
	worker, floor, window := lease.Info()
	if err := k.layout.checkWorkers(worker, worker); err != nil {
		return err
	}
	if window <= 0 {
		return fmt.Errorf("guid: the store's window is %v; it must be positive", window)
	}
	if err := k.awaitFloor(ctx, lease); err != nil {
		if errors.Is(err, ErrClockRollback) {
			err = fmt.Errorf("%w; if the clock is right now, free the worker with the store's Reset or `guidd reset -force %d`, "+
				"at the risk of repeating any ID that it issued with a time up to then", err, worker)
		}
		return fmt.Errorf("worker %d is reserved until %s: %w", worker, stamp(floor), err)
	}
	mark, err := k.extend(ctx, lease)
	// A lost reply, or a file that Windows has open for another process, need not fail a start.
	for backoff := minBackoff; err != nil && !errors.Is(err, ErrLeaseLost) && backoff < maxBackoff && sleep(ctx, nil, backoff) == nil; backoff *= 2 {
		mark, err = k.extend(ctx, lease)
	}
	if err != nil {
		return err
	}
	k.lease, k.worker, k.window, k.mark, k.asked = lease, worker, window, mark, mark
	k.seq.adopt(worker, floor, mark)
	k.log.Info("claimed a worker", "worker", worker, "until", mark)
	return nil
}

// awaitFloor waits until the lease's floor has passed, or is near enough for MaxDrift to cover.
func (k *keeper) awaitFloor(ctx context.Context, lease Lease) error {
	worker, floor, window := lease.Info()
	limit := window + min(k.maxWait, math.MaxInt64-window)
	slack := min(k.maxDrift, window/2) // leaves the first reservation room above the floor
	p := newPatience(context.Background(), limit, limit, k.layout.Tick)
	for first := true; ; first = false {
		now, err := k.seq.look()
		if err != nil {
			return err
		}
		behind := floor.Sub(now.wall)
		if behind <= slack {
			return nil
		}
		v := verdict{wait: behind - slack, fault: &RollbackError{Behind: behind}}
		if err := p.check(v, now); err != nil {
			return err
		}
		if first {
			k.log.Warn("waiting for an earlier holder's reservation to end", "worker", worker, "for", v.wait)
		}
		if err := pause(ctx, nil, v.wait, maxPause); err != nil {
			return err
		}
	}
}

func release(lease Lease, last time.Time) error {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	return lease.Release(ctx, last)
}

func roundUp(t time.Time) time.Time {
	return t.Add(time.Millisecond - 1).Truncate(time.Millisecond).UTC()
}
