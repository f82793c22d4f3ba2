package guid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// A Store assigns worker numbers for [Acquire]. Packages filestore and redisstore provide two, and
// package storetest checks one of your own.
//
// For each worker a store keeps an owner and a mark: the latest time that anyone has reserved.
// A generator uses only ticks that start after the mark it found and no later than the mark it has
// written. So IDs stay unique however late a holder learns that it has lost its worker.
//
// The methods of a Store and its leases must return soon after their context ends.
type Store interface {
	// Claim takes ownership of a worker, preferably one whose mark is not after now, the caller's
	// clock. It returns [ErrInvalidLayout] if the store has served another layout, [ErrNoWorker] if
	// no worker can be had, and a [*RetryError] if waiting may help. It is safe for concurrent use.
	Claim(ctx context.Context, l Layout, now time.Time) (Lease, error)
}

// A Lease is the ownership of one worker. One goroutine uses it at a time, and the times that it is
// given are whole milliseconds.
type Lease interface {
	// Info returns the worker, the mark that Claim found (any past time if there was none), and how
	// far ahead of the clock to reserve.
	Info() (worker int64, floor time.Time, window time.Duration)
	// Extend durably raises the mark, and never lowers it. It returns [ErrLeaseLost] if the lease no
	// longer owns the worker. After any other error it will be called again.
	Extend(ctx context.Context, mark time.Time) error
	// Release lowers the mark to last, but not below the floor, and frees the worker. If the lease
	// no longer owns the worker, it changes nothing in the store. It is the last call on every lease.
	Release(ctx context.Context, last time.Time) error
}

// RetryError is a store's answer that a claim may succeed later. [Acquire] logs Err and asks again.
// If Err matches [ErrNoWorker], Acquire gives up once the first such answer's After has passed.
type RetryError struct {
	// After is the longest that the obstacle should last.
	After time.Duration
	// Err is the obstacle. It may be nil.
	Err error
}

func (e *RetryError) Error() string {
	return fmt.Sprintf("%v; try again in %v", e.obstacle(), e.After)
}

func (e *RetryError) obstacle() error { return cmp.Or(e.Err, errNotReady) }

var errNotReady = errors.New("guid: the store is not ready")

// Unwrap returns Err.
func (e *RetryError) Unwrap() error { return e.Err }
