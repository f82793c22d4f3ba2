package guest

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
)

// The outcomes of a call. Any other error's outcome is its text.
const (
	trueTime    = "true time"
	steppedTime = "stepped time"
	wrongTime   = "wrong time"
	rollback    = "rollback error"
)

// slack allows for a pause of the emulator between a reading of the wall clock and one of the
// monotonic clock. Every step that the tests must tell from true time is far larger.
const slack = 100 * time.Millisecond

// within reports whether an ID's time lies within its call.
func within(at, before, after time.Time) bool {
	return !at.Before(before.Add(-slack)) && !at.After(after.Add(slack))
}

// A trial puts NewGUID's generator, and two that share a directory, through one fault of the clock.
type trial struct {
	step  time.Duration    // an ID that is off by this much has stepped time
	hold  time.Duration    // and must not come in this first part of the trial
	now   func() time.Time // true time; by default, the monotonic clock's
	opts  []guid.Option
	fault func(t *testing.T)
	want  []string // each generator's outcomes, in order and without repeats
}

var lastWorker int64 // NewGUID remembers each worker's last tick, so every trial takes a new one

// run tries both light traffic and busy, because their calls take different paths.
func (tr trial) run(t *testing.T, name string) {
	t.Run(name+"/light", func(t *testing.T) { tr.runWith(t, 20*time.Millisecond) })
	t.Run(name+"/busy", func(t *testing.T) { tr.runWith(t, 0) })
}

func (tr trial) runWith(t *testing.T, pause time.Duration) {
	began := time.Now()
	if tr.now == nil {
		tr.now = func() time.Time { return began.Add(time.Since(began)) }
	}
	store, err := filestore.New(t.TempDir(), 1000, 1001)
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var started, stopped sync.WaitGroup
	defer stopped.Wait()
	defer stop()
	var used sync.Map
	for _, name := range []string{"NewGUID", "directory 1", "directory 2"} {
		var g *guid.GUID
		if name == "NewGUID" {
			lastWorker++
			g, err = guid.NewGUID(lastWorker, tr.opts...)
		} else {
			g, err = guid.Acquire(ctx, store, tr.opts...)
		}
		require.NoError(t, err)
		c := &caller{trial: tr, g: g, began: began, used: &used}
		started.Add(1)
		stopped.Go(func() {
			defer g.Close()
			c.call()
			for started.Done(); ctx.Err() == nil; time.Sleep(pause) {
				c.call()
			}
			c.call() // surely after the fault
			t.Logf("%s: %q, for %d calls", name, c.outcomes, c.counts)
			assert.Equal(t, tr.want, c.outcomes, name)
		})
	}
	started.Wait()
	time.Sleep(200 * time.Millisecond)
	tr.fault(t)
	time.Sleep(1200 * time.Millisecond) // past a renewal
}

// A caller is one generator's part in a trial.
type caller struct {
	trial
	g        *guid.GUID
	began    time.Time
	used     *sync.Map // the pairs of worker and tick that the trial has used
	last     guid.ID
	lastTime time.Time
	outcomes []string
	counts   []int // of the calls in a row that had each outcome
}

func (c *caller) call() {
	if outcome := c.outcome(); len(c.outcomes) == 0 || outcome != c.outcomes[len(c.outcomes)-1] {
		c.outcomes, c.counts = append(c.outcomes, outcome), append(c.counts, 0)
	}
	c.counts[len(c.counts)-1]++
}

// outcome makes a call, and checks its ID for order and uniqueness.
func (c *caller) outcome() string {
	before := c.now().Round(0)
	n, err := c.g.NextID()
	after := c.now().Round(0)
	if errors.Is(err, guid.ErrClockRollback) {
		return rollback
	} else if err != nil {
		text, _, _ := strings.Cut(err.Error(), " by ") // the amount differs from call to call
		return text
	}
	id := guid.ID(n)
	parts, err := guid.Standard().Decode(id)
	if err != nil || id <= c.last {
		return "an ID out of order"
	}
	// Two generators on one worker and tick seldom repeat an ID, since they may start far apart in it.
	if !parts.Time.Equal(c.lastTime) {
		if _, taken := c.used.LoadOrStore([2]int64{parts.Worker, parts.Time.UnixMilli()}, nil); taken {
			return "another generator's worker and tick"
		}
	}
	c.last, c.lastTime = id, parts.Time
	switch {
	case within(parts.Time, before, after):
		return trueTime
	case within(parts.Time.Add(-c.step), before, after) && after.Sub(c.began) >= c.hold:
		return steppedTime
	}
	return wrongTime
}
