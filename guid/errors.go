package guid

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A fault of a clock, a store, a worker, a layout or an ID wraps one of these values with the details.
// Test for them with [errors.Is]. A bad option is a mistake in the program, and wraps none of them;
// [Acquire] and [GUID.Close] pass on a store's own errors.
var (
	// ErrClockRollback means that the clock reads earlier than a tick already used. See [RollbackError].
	ErrClockRollback = errors.New("guid: clock is behind")
	// ErrClockJump means that the clock is further ahead of a server's than its store allows.
	ErrClockJump = errors.New("guid: clock jumped ahead")
	// ErrClockStalled means that a call waited for a clock that does not move, such as a frozen mock.
	ErrClockStalled = errors.New("guid: clock is not advancing")
	// ErrBeforeEpoch means that a time is earlier than the layout's epoch.
	ErrBeforeEpoch = errors.New("guid: time is before the epoch")
	// ErrTimeOverflow means that the layout's time bits are used up.
	ErrTimeOverflow = errors.New("guid: time bits are full")
	// ErrFutureID means that the ID given to [GUID.NextAfter] is too far ahead to wait for, or
	// that a [Backfill] was given a row from the future.
	ErrFutureID = errors.New("guid: ID is from the future")
	// ErrInvalidWorker means that a worker number or range does not fit the layout.
	ErrInvalidWorker = errors.New("guid: invalid worker")
	// ErrInvalidLayout means that a layout is malformed, or is not the one that a store has recorded.
	ErrInvalidLayout = errors.New("guid: invalid layout")
	// ErrInvalidID means that a value or text is not an ID.
	ErrInvalidID = errors.New("guid: invalid ID")
	// ErrOutOfOrder means that a [Backfill] was given a row earlier than the one before it.
	ErrOutOfOrder = errors.New("guid: row is out of order")
	// ErrNoWorker means that every worker number of a store is held or unusable.
	ErrNoWorker = errors.New("guid: no free worker")
	// ErrLeaseLost means that a generator has no lease that covers the present time.
	ErrLeaseLost = errors.New("guid: lease lost")
	// ErrWorkerHeld means that a worker cannot be reset, because it has a live holder.
	ErrWorkerHeld = errors.New("guid: worker is held")
	// ErrUnsafeReset means that a reset would lower a worker's mark, and was not forced.
	ErrUnsafeReset = errors.New("guid: reset would lower a mark")
	// ErrClosed means that the generator was closed, or never opened.
	ErrClosed = errors.New("guid: generator is closed")
)

// RollbackError reports how far the clock is behind. It matches [ErrClockRollback].
type RollbackError struct {
	// Behind is the time until the clock reaches the last tick used.
	Behind time.Duration
}

func (e *RollbackError) Error() string { return fmt.Sprintf("%v by %v", ErrClockRollback, e.Behind) }

// Unwrap returns [ErrClockRollback].
func (e *RollbackError) Unwrap() error { return ErrClockRollback }

// A leaseError is ErrLeaseLost with its cause. It matches all that the cause does, except the end
// of a context: that was a renewal's, and the caller would take it for its own.
type leaseError struct {
	until time.Time // zero once the worker has been given up
	cause error
}

func (e *leaseError) Error() string {
	if e.until.IsZero() {
		return fmt.Sprintf("%v: no worker is held: %v", ErrLeaseLost, e.cause)
	}
	return fmt.Sprintf("%v: it ran out at %s: %v", ErrLeaseLost, stamp(e.until), e.cause)
}

func (e *leaseError) Is(target error) bool {
	return target == ErrLeaseLost || target != context.DeadlineExceeded && target != context.Canceled && errors.Is(e.cause, target)
}

func (e *leaseError) As(target any) bool { return errors.As(e.cause, target) }

// stamp writes a time for an error message or a layout's name.
func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
