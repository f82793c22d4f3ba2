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

// checkSkew compares the server's time with the caller's, which lay between sent and received.
// So no mark is ever beyond the server's time + window + skew, and a fence can rest on that.
func (p *Pool) checkSkew(sent, server, received int64) error {
	lag := min(p.Skew, p.Window) // any more, and the mark would have passed already
	switch {
	case millis(sent-server) > p.Skew:
		return fmt.Errorf("%w: it is %v ahead of the server's, and the limit is %v", guid.ErrClockJump, millis(sent-server), p.Skew)
	case millis(server-received) > lag:
		return fmt.Errorf("%w, against the server's; the limit is %v", &guid.RollbackError{Behind: millis(server - received)}, lag)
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

// A callerClock carries on from a reading of the caller's clock, which may be a mock.
type callerClock struct{ reading, taken time.Time }

func clockAt(reading time.Time) callerClock { return callerClock{reading, time.Now()} }

func (c callerClock) now() int64 { return c.reading.Add(time.Since(c.taken)).UnixMilli() }
