package pool

import (
	"context"
	"fmt"
	"time"

	"github.com/snowguid/snowguid/guid"
)

// A clockLease is a [guid.ClockLease]: a lease from a server that has a clock of its own.
type clockLease struct{ *lease }

func (l clockLease) ServerTime(ctx context.Context) (now time.Time, err error) {
	p := l.pool
	err = p.do(ctx, p.leases, func() error {
		v, err := p.backend.Read(ctx, []int64{l.record.Worker})
		now = time.UnixMilli(v.Now)
		return err
	})
	return now, err
}

func (l clockLease) Skew() (skew, limit time.Duration) { return l.skew, l.pool.Skew }

// compare is the backend's Read, with a comparison of the clocks.
func (p *Pool) compare(ctx context.Context, workers []int64, caller callerClock) (v View, skewErr, err error) {
	sent, holding := caller.now(), p.holding()
	if v, err = p.backend.Read(ctx, workers); err != nil {
		return v, nil, err
	}
	v.Holding = holding
	if p.Skew == 0 {
		v.Now = sent
		return v, nil, nil
	}
	received := caller.now()
	v.Skew = leastSkew(sent, v.Now, received)
	return v, p.checkSkew(sent, v.Now, received), nil
}

// checkSkew compares the server's time with the caller's, which lay between sent and received.
// So a mark that passes is within the server's time + window + skew, and a fence can rest on that.
func (p *Pool) checkSkew(sent, server, received int64) error {
	const differ = "this host's clock and the server's differ, and either may be wrong"
	lag := min(p.Skew, p.Window) // any more, and the mark would have passed already
	switch {
	case millis(sent-server) > p.Skew:
		return fmt.Errorf("%s: %w: it is %v ahead of the server's, and the limit is %v", differ, guid.ErrClockJump, millis(sent-server), p.Skew)
	case millis(server-received) > lag:
		return fmt.Errorf("%s: %w, against the server's; the limit is %v", differ, &guid.RollbackError{Behind: millis(server - received)}, lag)
	case millis(server-sent) > lag:
		return &guid.RetryError{Err: fmt.Errorf("a request took %v, too long to compare clocks within %v", millis(received-sent), lag)}
	}
	return nil
}

// leastSkew returns how far the server's time lay outside the caller's, from sent to received.
func leastSkew(sent, server, received int64) time.Duration {
	return millis(server - min(max(server, sent), received))
}

// millis returns n milliseconds, or the nearest that a Duration holds.
func millis(n int64) time.Duration { return time.UnixMilli(n).Sub(time.UnixMilli(0)) }

// stamp writes a time for an error message.
func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// A callerClock carries on from a reading of the caller's clock, which may be a mock.
type callerClock struct{ reading, taken time.Time }

func clockAt(reading time.Time) callerClock { return callerClock{reading, time.Now()} }

func (c callerClock) now() int64 { return c.reading.Add(time.Since(c.taken)).UnixMilli() }
