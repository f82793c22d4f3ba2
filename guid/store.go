package guid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// A Store assigns worker numbers for [Acquire]. Packages sqlstore, filestore and redisstore provide
// three, and package storetest checks one of your own.
//
// For each worker a store keeps a holder and a mark. The mark is the time up to which the worker's
// holders may have made IDs. A generator uses only ticks that start after the mark that it found, which
// is called its floor, and no later than the mark that it has written. So IDs stay unique however late a holder learns that it has lost its worker.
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
	// Info returns the worker, the mark that Claim found (any past time if there was none), and the
	// window: how far ahead of the clock each renewal is to set the mark.
	Info() (worker int64, floor time.Time, window time.Duration)
	// Extend durably raises the mark, and never lowers it. It returns [ErrLeaseLost] if the lease no
	// longer owns the worker. After any other error it will be called again.
	Extend(ctx context.Context, mark time.Time) error
	// Release lowers the mark to last, but not below the floor, and frees the worker. It never raises
	// the mark. If the lease no longer owns the worker, it changes nothing in the store. It is the last
	// call on every lease.
	Release(ctx context.Context, last time.Time) error
}

// A ClockLease is a Lease from a server that has a clock of its own. When the host's clock steps, a
// generator asks it whether the step is a correction or a glitch. A store that only reads the
// host's clock must not offer it.
type ClockLease interface {
	Lease
	// ServerTime asks the server for its time. It changes nothing, and works even after Release.
	ServerTime(ctx context.Context) (time.Time, error)
	// Skew returns the server's clock less the caller's, as of the latest Extend that the server
	// answered, and the most that the store allows in a claim. It does no I/O.
	Skew() (skew, limit time.Duration)
}

// A ManagedStore is a Store that also answers an operator, as those of this module do.
type ManagedStore interface {
	Store
	// Workers lists every worker that has been used, in order, even outside this store's own range.
	// It changes nothing.
	Workers(ctx context.Context) ([]WorkerInfo, error)
	// Reset makes a worker free and ready for use. One with a live holder is [ErrWorkerHeld].
	// A mark that is ahead of the clock, or unreadable, is brought to the present only with force,
	// because IDs that were issued under it can then repeat. Without force that is [ErrUnsafeReset],
	// which says which IDs they are. A reserved worker needs force too.
	Reset(ctx context.Context, worker int64, force bool) error
	// Reserve sets a worker aside for [NewGUID], a [Backfill] or an SQL function in another database,
	// even if it is outside this store's own range. No claim of any client takes it until a forced Reset. purpose is 1 to 255
	// bytes of text. A worker that is held, reserved for another purpose, damaged, or whose mark is
	// ahead is [ErrWorkerHeld]. Like [Acquire], it creates the store and waits while claims are paused.
	//
	// It is safe to repeat. A store that loses data can lose a reservation, so repeat it each time
	// the program that uses the worker starts.
	Reserve(ctx context.Context, l Layout, worker int64, purpose string) error
}

// WorkerInfo is a store's record of one worker.
type WorkerInfo struct {
	Worker int64       `json:"worker"`
	State  WorkerState `json:"state"`
	// Holder is the "host:pid" of the process that has or had the worker, if it recorded one.
	// For a reserved worker it is the purpose.
	Holder string `json:"holder,omitempty"`
	// Mark is the time up to which the worker may have made IDs. It is zero if the worker is damaged or reserved.
	Mark time.Time `json:"mark,omitzero"`
}

// WorkerState says whether a worker can be claimed.
type WorkerState string

// The states of a worker.
const (
	WorkerHeld     WorkerState = "held"     // its lease has not run out, or its lock is held
	WorkerExpired  WorkerState = "expired"  // its holder has gone without releasing it
	WorkerFree     WorkerState = "free"     // it was released
	WorkerDamaged  WorkerState = "damaged"  // its record is unreadable, so no claim takes it
	WorkerReserved WorkerState = "reserved" // it was set aside, so no claim takes it
)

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
