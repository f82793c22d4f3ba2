package guid_test

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/guidtest"
	"github.com/snowguid/snowguid/internal/stepclock"
)

// lengths lie on either side of each limit: a tick, the step limit, the poll and the hold.
var lengths = [...]time.Duration{
	300 * us, ms, 30 * ms, 150 * ms, 900 * ms, time.Second + ms, 2500 * ms, 5 * time.Second,
	20 * time.Second, 59 * time.Second, 65 * time.Second, 10 * time.Minute,
}

// settleTime is the hold for a step, another for any growth of it, and a poll before each.
const settleTime = 2 * (time.Minute + 2*time.Second)

// A clockTrial puts a generator through steps of its clock, and checks the promises at each call.
type clockTrial struct {
	t           *testing.T
	g           *guid.GUID
	wall, truth *stepclock.Clock
	hasServer   bool

	last     guid.ID
	lastStep time.Time // on truth
	// glitchesOnly holds while each step has been one that promise 4 covers.
	glitchesOnly bool
}

func newClockTrial(t *testing.T, kind byte) *clockTrial {
	c := &clockTrial{t: t, wall: running(), truth: running(), glitchesOnly: true}
	layout := guid.WithLayout(small())
	switch kind % 3 {
	case 0:
		c.g = open(t, 1, c.wall, layout)
	case 1:
		c.g = acquire(t, guidtest.NewStore(0, 3), c.wall, layout)
	case 2:
		server := &clockStore{time: c.truth}
		server.Store, server.window = guidtest.NewStore(0, 3), 2*time.Minute
		c.g, c.hasServer = acquire(t, server, c.wall, layout), true
	}
	c.call((*guid.GUID).Next)
	return c
}

func (c *clockTrial) step(size time.Duration) {
	c.wall.Step(size)
	c.lastStep = c.truth.Now()
}

// glitch steps forward by over a second, and back within a minute, with calls at both ends.
func (c *clockTrial) glitch(size, lasts time.Duration, f call) {
	size += time.Second
	c.step(size)
	c.call(f)
	time.Sleep(min(lasts, 58*time.Second))
	c.call(f)
	c.step(-size)
	time.Sleep(2 * time.Second) // so that the generator can tell it from the next
}

func (c *clockTrial) call(f call) {
	l, before := c.g.Layout(), c.truth.Now()
	offset := c.wall.Now().Sub(before)
	id, err := f(c.g, c.t.Context())
	after := c.truth.Now()
	within := func(offset time.Duration) bool {
		return l.MinID(before.Add(offset)) <= id && id < l.MinID(after.Add(offset+l.Tick))
	}

	require.Equal(c.t, err == nil, id > 0, "promise 5: %d, %v", id, err)
	require.LessOrEqual(c.t, after.Sub(before), time.Second+10*ms, "promise 6")
	if c.glitchesOnly {
		require.True(c.t, within(0), "promise 4: %d, %v", id, err)
	}
	if before.Sub(c.lastStep) > settleTime && !c.hasServer && c.last < l.MinID(before.Add(offset)) {
		require.True(c.t, within(offset), "promise 3: %d, %v", id, err)
	}
	if err == nil {
		require.Greater(c.t, id, c.last, "promises 1 and 2")
		c.last = id
	}
}

// FuzzPromisesHoldThroughClockSteps reads a kind of generator from its first byte, and then an
// action from each pair: what to do, and for how long or how far.
func FuzzPromisesHoldThroughClockSteps(f *testing.F) {
	for seed := range uint64(60) {
		rng, script := rand.New(rand.NewPCG(seed, 0)), make([]byte, 41)
		for i := range script {
			script[i] = byte(rng.Uint32())
		}
		f.Add(script)
	}
	calls := [...]call{callNextID, (*guid.GUID).Next, callAfter(1), callFill}
	f.Fuzz(func(t *testing.T, script []byte) {
		if len(script) == 0 || len(script) > 200 {
			t.Skip()
		}
		synctest.Test(t, func(t *testing.T) {
			c := newClockTrial(t, script[0])
			for script = script[1:]; len(script) >= 2; script = script[2:] {
				f, length := calls[script[0]/8%4], lengths[int(script[1])%len(lengths)]
				switch script[0] % 8 {
				case 0:
					c.step(length)
					c.glitchesOnly = false
				case 1:
					c.step(-length)
					c.glitchesOnly = false
				case 2:
					c.glitch(length, lengths[int(script[1]/16)%len(lengths)], f)
				case 3, 4:
					time.Sleep(length)
				default:
					for range 1 + script[1]%10 {
						c.call(f)
					}
				}
			}
			time.Sleep(settleTime + time.Second)
			c.call(callNextID)
		})
	})
}
