package guid

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"
)

// claimPoll is the longest pause between claims.
const claimPoll = 250 * time.Millisecond

// claim gets a lease and puts the sequencer on it.
func (k *keeper) claim(ctx context.Context) error {
	var full *RetryError // the first answer that every worker is held
	var fullSince time.Duration
	for first := true; ; first = false {
		sent := realTime()
		err := k.tryClaim(ctx)
		retry, ok := errors.AsType[*RetryError](err)
		if !ok {
			return err
		}
		obstacle := retry.obstacle()
		if errors.Is(obstacle, ErrNoWorker) {
			if full == nil {
				full, fullSince, first = retry, realTime(), true
			} else if sent-fullSince >= full.After {
				return obstacle
			}
		}
		if k.report(obstacle); first {
			k.log().Warn("waiting for the store", "reason", obstacle.Error(), "for", retry.After)
		}
		if err := pause(ctx, nil, retry.After, claimPoll); err != nil {
			return fmt.Errorf("%w while waiting: %w", err, obstacle)
		}
	}
}

func (k *keeper) tryClaim(ctx context.Context) error {
	now, err := k.now(ctx)
	if err != nil {
		return err
	}
	attempt, cancel := k.attempt(ctx)
	lease, err := k.store.Claim(attempt, k.layout, now)
	cancel()
	if err != nil {
		return err
	}
	if err = k.adopt(ctx, lease); err == nil {
		return nil
	}
	_, floor, _ := lease.Info()
	if err := release(lease, floor); err != nil {
		k.log().Warn("an unused worker could not be released", "error", err)
	}
	if errors.Is(err, ErrLeaseLost) {
		return &RetryError{After: claimPoll, Err: err}
	}
	return err
}

// adopt waits for a new lease's floor, writes its first mark, and puts the sequencer on it.
func (k *keeper) adopt(ctx context.Context, lease Lease) error {
	worker, floor, window := lease.Info()
	if err := k.layout.checkWorkers(worker, worker); err != nil {
		return err
	}
	if window <= 0 {
		return fmt.Errorf("guid: the store's window is %v; it must be positive", window)
	}
	if err := k.waitForFloor(ctx, lease); err != nil {
		if errors.Is(err, ErrClockRollback) {
			err = fmt.Errorf("%w; if the clock is right now, free the worker with the store's Reset or `guidd reset -force %d`, "+
				"at the risk of repeating any ID that it issued with a time up to then", err, worker)
		}
		return fmt.Errorf("worker %d was leased until %s: %w", worker, stamp(floor), err)
	}
	mark, err := k.extend(ctx, lease)
	// A lost reply, or a file that Windows has open for another process, need not fail a start.
	for backoff := minBackoff; err != nil && !errors.Is(err, ErrLeaseLost) && backoff < maxBackoff && sleep(ctx, nil, backoff) == nil; backoff *= 2 {
		mark, err = k.extend(ctx, lease)
	}
	if err != nil {
		return err
	}
	k.lease, k.worker, k.window, k.mark, k.written = lease, worker, window, mark, mark
	k.server, _ = lease.(ClockLease)
	k.seq.adopt(worker, floor, mark, k.server != nil)
	hostname, _ := os.Hostname() // the line is worth having without it
	k.log().Info("claimed a worker", "worker", worker, "host", hostname, "pid", os.Getpid(), "until", mark)
	return nil
}

// waitForFloor waits until the lease's floor has passed, or is near enough for MaxDrift to cover.
func (k *keeper) waitForFloor(ctx context.Context, lease Lease) error {
	worker, floor, window := lease.Info()
	limit := window + min(k.maxWait, math.MaxInt64-window)
	slack := min(k.maxDrift, window/2) // so that the first mark is half a window above the floor
	budget := waitBudget{maxGap: limit, limit: waitLimit(limit, k.layout.Tick)}
	for first := true; ; first = false {
		now, err := k.seq.observe()
		if err != nil {
			return err
		}
		behind := floor.Sub(now.time)
		if behind <= slack {
			return nil
		}
		v := verdict{wait: behind - slack, fault: &RollbackError{Behind: behind}}
		if err := budget.check(v, now); err != nil {
			return err
		}
		if first {
			k.log().Warn("waiting for an earlier holder's lease to end", "worker", worker, "for", v.wait)
		}
		if err := pause(ctx, nil, v.wait, maxPause); err != nil {
			return err
		}
	}
}
