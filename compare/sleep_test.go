package compare

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// BenchmarkAfterSleep reports as ns/op the median call, less an empty one. Each scheme takes turns
// with bwmarrin/snowflake, so that its ratio comes from one stretch of time.
func BenchmarkAfterSleep(b *testing.B) {
	var peer Call
	all := schemes(b)
	for _, s := range all {
		if s.Name == BwmarrinStandard {
			peer = s.Burst(1)
		}
	}
	for _, s := range all {
		b.Run("scheme="+label(s.Name), func(b *testing.B) {
			net, empty, err := AfterSleep([]Call{s.Burst(1), peer}, b.N)
			require.NoError(b, err)
			b.ReportMetric(net[0], "ns/op")
			b.ReportMetric(empty, "empty-ns/op")
			if net[1] > 0 {
				b.ReportMetric(net[0]/net[1], "x-bwmarrin")
			}
		})
	}
}

func TestAfterSleepGivesTheMedianCallWithoutSleepOrStopwatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, calls := time.Now(), 0
		stopwatch := func() int64 { // counts three to the nanosecond, and takes 40 ns to read
			time.Sleep(40 * time.Nanosecond)
			return 3 * int64(time.Since(began))
		}
		steady := func() error { time.Sleep(500 * time.Nanosecond); return nil }
		spiky := func() error {
			if calls++; calls%4 == 0 {
				time.Sleep(time.Second)
			}
			time.Sleep(2000 * time.Nanosecond)
			return nil
		}
		net, empty, err := afterSleep([]Call{steady, spiky}, 2*turn+1, stopwatch)
		require.NoError(t, err)
		assert.InDeltaSlice(t, []float64{500, 2000}, net, 0.01)
		assert.InDelta(t, 40, empty, 0.01)
	})
}

func TestSchemesTakeTurnsAndEachTimedCallFollowsAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var history string
		began := time.Now()
		stopwatch := func() int64 { return int64(time.Since(began)) }
		logged := func(name string) Call {
			var last time.Time
			return func() error {
				if time.Since(last) == Pause {
					history += "."
				}
				history, last = history+name, time.Now()
				return nil
			}
		}
		_, _, err := afterSleep([]Call{logged("a"), logged("b")}, turn+2, stopwatch)
		require.NoError(t, err)
		assert.Equal(t, "a"+strings.Repeat(".a", turn)+"b"+strings.Repeat(".b", turn)+"a.a.ab.b.b", history)
	})
}

func TestAfterSleepStopsAtAFailedCall(t *testing.T) {
	failure, calls := errors.New("no ID"), 0
	_, _, err := AfterSleep([]Call{func() error {
		if calls++; calls == 2 {
			return failure
		}
		return nil
	}}, 3)
	require.ErrorIs(t, err, failure)
	assert.Equal(t, 2, calls)
}

func TestBurstMakesItsIDsAndAllocatesNothingItself(t *testing.T) {
	made := 0
	s := entry(Scheme{}, func(ids []int64) error { made += len(ids); return nil }, nil)
	call := s.Burst(7)
	require.NoError(t, call())
	assert.Equal(t, 7, made)
	assert.Zero(t, testing.AllocsPerRun(10, func() { _ = call() }))
}

func TestStopwatchAdvances(t *testing.T) {
	before := stamp()
	time.Sleep(20 * time.Millisecond)
	assert.Greater(t, stamp(), before)
}
