package pool

import (
	"cmp"
	"context"
	"time"
)

// A Backend is one named store on a server. Any request may be repeated, or arrive late.
// Times are Unix milliseconds.
type Backend interface {
	// Read returns the records that exist among workers, or all records if that is nil. It changes nothing.
	Read(ctx context.Context, workers []int64) (View, error)
	// Open readies a store whose view was not Ready, recording layout if it has none.
	Open(ctx context.Context, v View, layout string) error
	// Swap durably writes next in the place of old, which is from v, unless that or the store has changed since.
	Swap(ctx context.Context, v View, old, next Record) (swapped bool, err error)
}

// A DurableBackend seldom loses a write. Any other backend must cap every mark by the server's clock,
// so that it can outwait them all after a loss. This one needs no cap, so its holders renew without
// the server's clock, and it meets a loss with a short pause.
type DurableBackend interface {
	Backend
	// SwapOwn is Swap for a record that the caller wrote, which needs no view. It also returns the server's time.
	SwapOwn(ctx context.Context, old, next Record) (now int64, swapped bool, err error)
	// Pause begins a pause that leaves every holder time for a renewal, and brings v up to date with it.
	Pause(ctx context.Context, v *View) error
}

// A View is what one Read found.
type View struct {
	Now     int64  // the server's clock, during the request
	Layout  string // "" in a new store
	Ready   bool   // the store exists, and has dealt with any loss of data
	Records map[int64]Record

	// Empty is set if a durable backend has nothing left, of this store or of any other.
	Empty bool
	// New is set just after a durable backend was first used. It may only have been emptied, and its
	// holders may not have noticed yet. See [Search.Starters].
	New bool
	// Holding is set if this process has a lease from the store, or has just lost one to a restore.
	// A store that is missing is then not new. The pool sets it, not the backend.
	Holding bool
	// LocalClock is set if Now comes from the caller's own host, and so is no second opinion.
	LocalClock bool
	// Skew is Now less the caller's clock. The pool sets it, not the backend.
	Skew time.Duration
	// Unusable is why this client cannot hold a worker here, though it can list them.
	Unusable error
	// Reach is the window + skew of the store's users, for records that do not have their own.
	Reach time.Duration
	// Half says which workers this primary takes first: the even ones (0) or the odd (1). Its
	// predecessor took the others, and may have made claims that it has never heard of.
	Half int64
	// NoFailover is set instead by a store that can have no predecessor.
	NoFailover bool
	// Fence is the end of the latest pause, and the least floor of any claim. Until it has passed,
	// Fenced is set, and returns the error for a claim. Unless the backend is durable, the fence is
	// later than every mark that was lost.
	Fence  int64
	Fenced func() error
	// Version is the backend's own name for the state that Swap compares. Each fence changes it.
	Version string
}

// A Record is one worker's entry. The zero Record, with its Worker, is one that does not exist.
type Record struct {
	Worker      int64
	Mark, Floor int64         // the latest time that the owner may use, and the mark that it found
	Token       string        // the owner's; "" once released
	Holder      string        // the owner's host and process
	Reach       time.Duration // the owner's window + skew, if the backend keeps it
	Exists      bool
	Damaged     bool
	// Inherited records come from before a loss of data, so their tokens prove nothing.
	Inherited bool
	// Version is the backend's own name for the state that Swap compares.
	Version string
}

func (v *View) record(worker int64) Record {
	r := v.Records[worker]
	r.Worker = worker
	return r
}

// leased reports whether the owner's lease lasts. Nobody else may take such a worker.
func (r *Record) leased(now int64) bool { return r.Token != "" && r.Mark >= now }

// markTooFarAhead reports whether r's mark is beyond any that a holder could have been granted,
// if the server's clock is right. A holder that takes its record back gets the fence, whatever its window.
func (v *View) markTooFarAhead(r *Record) bool {
	return r.Mark-v.Now > cmp.Or(r.Reach, v.Reach).Milliseconds() && r.Mark > v.Fence
}
