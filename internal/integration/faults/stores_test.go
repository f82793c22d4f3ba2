//go:build unix

package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/snowguid/snowguid/internal/redistest"
)

const (
	window = 1200 * ms
	skew   = 600 * ms
	fence  = window + skew
)

func onRedis(s *redistest.Server, last int64) config {
	return config{Redis: s.Addr, Window: window, Skew: skew, Last: last}
}

// onBothStores runs a test on each store, with one worker unless the test changes that.
func onBothStores(t *testing.T, test func(*testing.T, *fleet, config)) {
	t.Parallel()
	t.Run("file", func(t *testing.T) { test(t, newFleet(t), config{Dir: t.TempDir()}) })
	t.Run("redis", func(t *testing.T) { test(t, newFleet(t), onRedis(redistest.Start(t, ""), 0)) })
}

func TestKillThenRestartOnAnEarlierClock(t *testing.T) {
	onBothStores(t, func(_ *testing.T, f *fleet, c config) {
		first := f.start(c.offset(200 * ms))
		first.outlast(400 * ms)
		first.kill()
		f.start(c.offset(-200 * ms)).requireAfter(first)
	})
}

func TestHolderThatIssuesNothingKeepsTheMark(t *testing.T) {
	onBothStores(t, func(_ *testing.T, f *fleet, c config) {
		first := f.start(c.offset(200 * ms))
		first.outlast(400 * ms)
		first.close()
		idle := c.offset(200 * ms)
		idle.Idle = true
		f.start(idle).close()
		f.start(c.offset(-200 * ms)).requireAfter(first)
	})
}

func TestCloseRacingNext(t *testing.T) {
	onBothStores(t, func(_ *testing.T, f *fleet, c config) {
		previous := f.start(c)
		for i := range 8 {
			previous.close()
			h := f.start(c.offset(time.Duration(i+1) * -30 * ms))
			h.requireAfter(previous)
			previous = h
		}
	})
}

func TestFullPoolRefusesUntilAWorkerIsFree(t *testing.T) {
	onBothStores(t, func(t *testing.T, f *fleet, c config) {
		c.Last = 1
		first, second := f.start(c), f.start(c)
		f.refused(c, "no free worker")
		second.close()
		assert.Equal(t, second.worker(), f.start(c).worker())
		first.requireNoFailedCall()
	})
}

func TestBorrowedTicksStayUnderTheMark(t *testing.T) {
	onBothStores(t, func(t *testing.T, f *fleet, c config) {
		drifting := c
		drifting.MaxDrift = 400 * ms
		first := f.start(drifting)
		first.await("a lead", func() bool { return first.ids[len(first.ids)-1] > layout().MinID(time.Now().Add(300*ms)) })
		first.close()
		second := f.start(drifting)
		second.requireAfter(first)
		second.kill()
		third := f.start(c)
		third.requireAfter(second)
		assert.Less(t, third.issued()[0], layout().MinID(time.Now()), "without MaxDrift, IDs have true time")
	})
}
