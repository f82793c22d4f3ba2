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
