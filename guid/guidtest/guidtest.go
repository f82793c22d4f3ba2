// Package guidtest helps to test programs that use package guid.
package guidtest

import (
	"math"
	"testing"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/pool"
)

// New returns a generator that gives the same IDs in every run, and is closed when the test ends.
// It shares nothing with any other, so two of them give the same IDs too: pass one around.
//
// Its worker is 0, and its clock stands at the start of 2026, or at the epoch of a layout that does
// not hold that time. It never waits: when a tick is full it takes the next, and NextAfter refuses an
// ID that is ahead of its own. opts, such as a layout or a mock clock, override these settings.
func New(t testing.TB, opts ...guid.Option) *guid.GUID {
	t.Helper()
	open := func(now time.Time) *guid.GUID {
		t.Helper()
		g, err := guid.NewGUID(0, append([]guid.Option{
			guid.WithClock(&stopped{now: now}), guid.WithMaxDrift(math.MaxInt64), guid.WithMaxWait(0),
			guid.WithMaxForwardJump(0, 0), // the clock never steps, so no timer need watch it
		}, opts...)...)
		if err != nil {
			t.Fatalf("guidtest: %v", err)
		}
		t.Cleanup(func() { _ = g.Close() })
		return g
	}
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	g := open(now)
	if l := g.Layout(); now.Before(l.Epoch) || !now.Before(l.Expires()) {
		return open(l.Epoch)
	}
	return g
}

// stopped has the two methods that a generator calls. A clock.Mock sleeps whenever it is set.
type stopped struct {
	clock.Clock
	now time.Time
}

func (c *stopped) Now() time.Time                  { return c.now }
func (c *stopped) Since(t time.Time) time.Duration { return c.now.Sub(t) }

// NewStore returns an empty store in memory, which assigns the workers first to last on leases of
// 3 seconds. It trusts any clock, so it works with a mock. With a bad range, every Acquire fails.
func NewStore(first, last int64) guid.Store {
	return pool.New(new(pool.Memory), "guidtest", pool.Settings{Workers: &[2]int64{first, last}, Window: 3 * time.Second}, 1)
}
