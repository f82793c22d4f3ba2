package host_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/snowguid/snowguid/internal/host"
)

func TestSleepLastsAtLeastAsLongAsAsked(t *testing.T) {
	began := time.Now()
	host.Sleep(300 * time.Microsecond)
	assert.GreaterOrEqual(t, time.Since(began), 300*time.Microsecond)
}

func TestTimeAwakeIsNotSuspend(t *testing.T) {
	before := host.Suspended()
	assert.GreaterOrEqual(t, before, time.Duration(0))
	time.Sleep(200 * time.Millisecond)
	assert.InDelta(t, 0, (host.Suspended() - before).Seconds(), 0.1)
}

// The generator's bound on a span assumes a counter of at least 1 GHz.
func TestCycleCounterRunsWhileTheThreadSleeps(t *testing.T) {
	cycles := host.CycleCounter()
	if cycles == nil {
		t.Skip("this build or host has no steady counter")
	}
	before := cycles()
	time.Sleep(10 * time.Millisecond)
	assert.Greater(t, int64(cycles()-before), int64(5_000_000))
}
