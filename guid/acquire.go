package guid

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"
)

const claimPoll = 250 * time.Millisecond

// Acquire returns a generator whose worker number comes from s. Its IDs are unique through crashes,
// restarts, pauses and clock faults. It renews its reservation in the background, so that a call
// does no I/O, and takes another worker by itself if it loses this one. Close it when done.
//
// Acquire waits if the store asks it to, and for an earlier holder's reservation that ends within the
// store's window plus MaxWait. One that ends later is a [*RollbackError], and a store whose workers
// are all in use is [ErrNoWorker]. ctx bounds this call only.
func Acquire(ctx context.Context, s Store, opts ...Option) (*GUID, error) {
	set, err := newSettings(opts)
	if err != nil {
		return nil, err
	}
	if s == nil {
		return nil, errors.New("guid: Acquire: the store is nil")
	}
	seq := newSequencer(set)
	seq.tolerance, seq.prompt = set.tolerance, make(chan struct{}, 1)
	k := &keeper{store: s, seq: seq, log: set.log, maxWait: set.maxWait}
	if err := k.claim(ctx); err != nil {
		return nil, err
	}
	g := newHandle(seq, set)
	g.keeper = k
	k.start()
	return g, nil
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
		k.report(retry.Err)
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
	now, err := k.look()
	if err != nil {
		return err
	}
	attempt, cancel := k.attempt(ctx)
	lease, err := k.store.Claim(attempt, k.seq.layout, now.wall)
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
	s := k.seq
	worker, floor, window := lease.Info()
	if err := s.layout.checkWorker(worker); err != nil {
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

	s.mu.Lock()
	defer s.mu.Unlock()
	s.assign(worker, s.layout.tickAt(s.layout.elapsed(floor)))
	s.reserve(mark)
	return nil
}

// awaitFloor waits until the lease's floor has passed, or is near enough for MaxDrift to cover.
func (k *keeper) awaitFloor(ctx context.Context, lease Lease) error {
	worker, floor, window := lease.Info()
	limit := window + min(k.maxWait, math.MaxInt64-window)
	slack := min(k.seq.maxDrift, window/2) // leaves the first reservation room above the floor
	p := newPatience(context.Background(), limit, limit, k.seq.layout.Tick)
	for first := true; ; first = false {
		now, err := k.look()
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
