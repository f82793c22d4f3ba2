package guid

import "time"

// Stats describes a generator's sequence, including the work of other generators that share it.
// Issued and Failures count calls' results. The other counters count events: one rollback is 1,
// however many calls it fails.
type Stats struct {
	// Issued is the number of IDs handed out.
	Issued uint64
	// Failures is the number of calls that returned an error.
	Failures uint64
	// Rollbacks counts the times the clock was seen to step back, within MaxDrift or not.
	Rollbacks uint64
	// ForwardJumps counts forward steps over the limit of [WithMaxForwardJump].
	ForwardJumps uint64
	// Waits counts the times that callers began to wait.
	Waits uint64
	// RenewalFailures counts the times that renewals in the store began to fail.
	RenewalFailures uint64
	// WorkerChanges counts the moves to another worker number.
	WorkerChanges uint64
	// Lead is how far the last tick used is ahead of the clock, or 0.
	Lead time.Duration
	// ClockOffset is the wall clock less the time that IDs carry, while a step is not followed.
	ClockOffset time.Duration
	// StoreSkew is the server's clock less the generator's, when they were last compared.
	StoreSkew time.Duration
	// ReservedUntil is when the lease ends unless it is renewed. The generator can go on without
	// its store until then. It is zero with [NewGUID], while no worker is held, and after Close.
	ReservedUntil time.Time
	// RenewalError is why the store cannot be renewed at present, or nil.
	RenewalError error
}

// Stats returns a snapshot. Keeping the counters costs the calls nothing.
func (g *GUID) Stats() Stats {
	if g.seq == nil {
		return Stats{}
	}
	return g.seq.stats()
}
