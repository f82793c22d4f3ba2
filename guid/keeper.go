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
	claimPoll      = 250 * time.Millisecond
	releaseTimeout = 2 * time.Second
)

// A keeper keeps an acquired sequencer's reservation ahead of the clock, from its own goroutine.
type keeper struct {
	*settings
	store Store
	seq   *sequencer

	lease  Lease     // nil while it is lost
	mark   time.Time // the highest that the store has confirmed for lease
	window time.Duration

	cancel  context.CancelFunc
	stopped chan error // receives the result of the final release
}

func (k *keeper) start() {
	ctx, cancel := context.WithCancel(context.Background())
	k.cancel, k.stopped = cancel, make(chan error, 1)
	go func() {
		k.keep(ctx)
		k.stopped <- k.finish()
	}()
}

// keep renews every third of the window, or sooner if a call has run past the mark.
func (k *keeper) keep(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-k.seq.prompts():
		case <-systemClock.After(k.window / 3):
		}
		rested := systemClock.After(minBackoff)
		for backoff := minBackoff; ; backoff = min(2*backoff, maxBackoff) {
			err := k.renew(ctx)
			if err == nil {
				break
			}
			if ctx.Err() == nil && k.seq.renewalFailed(err) {
				k.log.Warn("the reservation could not be renewed; retrying", "until", k.mark, "error", err)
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

func (k *keeper) renew(ctx context.Context) error {
	if k.lease == nil {
		err := k.claim(ctx)
		if err == nil {
			worker, _, _ := k.lease.Info()
			k.log.Info("claimed a worker again", "worker", worker)
		}
		return err
	}
	mark, err := k.extend(ctx, k.lease)
	if errors.Is(err, ErrLeaseLost) {
		// This frees what the lease holds in this process. Calls go on up to k.mark, so it stays.
		err = errors.Join(err, release(k.lease, k.mark))
		k.lease = nil
	}
	if err != nil {
		return err
	}
	if mark.After(k.mark) {
		k.mark = mark
	}
	k.seq.reserve(k.mark)
	return nil
}

// extend reserves a window from now, and returns the mark once it is durable.
func (k *keeper) extend(ctx context.Context, lease Lease) (time.Time, error) {
	now, err := k.seq.look()
	if err != nil {
		return time.Time{}, err
	}
	_, _, window := lease.Info()
	mark := roundUp(now.wall.Add(window))
	ctx, cancel := k.attempt(ctx)
	defer cancel()
	return mark, lease.Extend(ctx, mark)
}

// attempt bounds a background call to the store, so that one which hangs leaves time for another.
func (k *keeper) attempt(ctx context.Context) (context.Context, context.CancelFunc) {
	if k.window == 0 { // still in Acquire, whose caller sets the bound
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, k.window/3)
}

// finish stops the sequencer for good, and only then gives back the time that it has not used.
func (k *keeper) finish() error {
	last := k.seq.suspend()
	if k.lease == nil {
		return nil
	}
	return release(k.lease, last)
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
	var obstacle string
	var giveUp time.Duration
	for {
		asked := realTime()
		err := k.tryClaim(ctx)
		retry, ok := errors.AsType[*RetryError](err)
		if !ok {
			return err
		}
		k.seq.renewalFailed(retry.Err)
		if retry.Err.Error() != obstacle {
			obstacle, giveUp = retry.Err.Error(), realTime()+retry.After
			k.log.Info("waiting for the store", "reason", obstacle, "for", retry.After)
		} else if errors.Is(err, ErrNoWorker) && asked >= giveUp {
			return retry.Err
		}
		if err := pause(ctx, nil, retry.After, claimPoll); err != nil {
			return fmt.Errorf("%w while waiting: %w", err, retry.Err)
		}
	}
}

func (k *keeper) tryClaim(ctx context.Context) error {
	now, err := k.seq.look()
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

// adopt waits for a new lease's floor and makes its first reservation. Until then the sequencer goes
// on under the reservation it has, which is still its own even if that lease is lost.
func (k *keeper) adopt(ctx context.Context, lease Lease) error {
	worker, floor, window := lease.Info()
	if err := k.layout.checkWorkers(worker, worker); err != nil {
		return err
	}
	if window <= 0 {
		return fmt.Errorf("guid: the store's window is %v; it must be positive", window)
	}
	if err := k.awaitFloor(ctx, lease); err != nil {
		return fmt.Errorf("worker %d is reserved until %s: %w", worker, stamp(floor), err)
	}
	mark, err := k.extend(ctx, lease)
	if err != nil {
		return err
	}
	k.lease, k.mark, k.window = lease, mark, window
	k.seq.adopt(worker, floor, mark)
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
			k.log.Info("waiting for an earlier holder's reservation to end", "worker", worker, "for", v.wait)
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
