package guid

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"
)

const (
	minBackoff     = 10 * time.Millisecond
	maxBackoff     = 250 * time.Millisecond // short, because each moment of it is taken from the window
	releaseTimeout = 2 * time.Second
)

// A keeper keeps an acquired sequencer's reservation ahead of the clock, from its own goroutine.
type keeper struct {
	store   Store
	seq     *sequencer
	log     *slog.Logger
	maxWait time.Duration

	lease  Lease     // nil while it is lost
	mark   time.Time // the highest that the store has confirmed for lease
	window time.Duration

	cancel  context.CancelFunc
	stopped chan error // receives the result of the final release
}

func (k *keeper) start() {
	k.seq.stats.RenewalFailures = 0 // waits in Acquire are not renewals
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
		case <-k.seq.prompt:
		case <-systemClock.After(k.window / 3):
		}
		rested := systemClock.After(minBackoff)
		for backoff := minBackoff; ; backoff = min(2*backoff, maxBackoff) {
			err := k.renew(ctx)
			if err == nil {
				break
			}
			if ctx.Err() == nil && k.report(err) {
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
	k.seq.mu.Lock()
	defer k.seq.mu.Unlock()
	k.seq.reserve(k.mark)
	return nil
}

// extend reserves a window from now, and returns the mark once it is durable.
func (k *keeper) extend(ctx context.Context, lease Lease) (time.Time, error) {
	now, err := k.look()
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

// look reads the clock as a call would, so that a time which calls refuse never reaches the store.
func (k *keeper) look() (reading, error) {
	k.seq.mu.Lock()
	defer k.seq.mu.Unlock()
	return k.seq.lookWaiting()
}

// report records why there is no renewal, and whether that begins an episode.
func (k *keeper) report(err error) (began bool) {
	k.seq.mu.Lock()
	defer k.seq.mu.Unlock()
	stats := &k.seq.stats
	if began = stats.RenewalError == nil; began {
		stats.RenewalFailures++
	}
	stats.RenewalError = err
	return began
}

// finish stops the sequencer for good, and only then gives back the time that it has not used.
func (k *keeper) finish() error {
	s := k.seq
	s.mu.Lock()
	s.seal()
	s.reserved, s.stats.ReservedUntil = -1, time.Time{}
	last := roundUp(s.layout.start(s.last.tick))
	s.mu.Unlock()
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

func release(lease Lease, last time.Time) error {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	return lease.Release(ctx, last)
}

func roundUp(t time.Time) time.Time {
	return t.Add(time.Millisecond - 1).Truncate(time.Millisecond).UTC()
}
