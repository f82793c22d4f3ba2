package guid_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/stepclock"
)

// A step sets the clock, makes a call and expects an ID or an error. Times count from t0.
type step struct {
	clock    time.Duration // both wall and monotonic time
	jump     time.Duration // wall time only, on top of earlier jumps
	skip     int           // IDs to use up first
	tick     time.Duration
	sequence int64
	err      error
	unseen   bool // the call misses a fault that Ready sees
}

func TestClockHistories(t *testing.T) {
	const hour, second, year = time.Hour, time.Second, 365 * day
	epoch, end := small().Epoch.Sub(t0), small().Expires().Sub(t0)
	drift := guid.WithMaxDrift(10 * ms)
	for name, history := range map[string]struct {
		option guid.Option
		steps  []step
		stats  guid.Stats // Rollbacks and ForwardJumps only
	}{
		"the sequence starts at 0 in each tick": {steps: []step{
			{}, {clock: ms - 1, sequence: 1}, {clock: ms, tick: ms}, {clock: 7 * ms, tick: 7 * ms},
		}},
		"a step back within the tick is harmless": {steps: []step{
			{clock: ms / 2}, {sequence: 1}, {clock: ms / 2, sequence: 2},
		}},
		"a rollback fails, and then the sequence goes on": {steps: []step{
			{skip: 1, sequence: 1}, {clock: -hour, err: guid.ErrClockRollback},
			{clock: -2 * second, err: guid.ErrClockRollback}, {sequence: 2},
			{clock: -hour, err: guid.ErrClockRollback}, {clock: ms, tick: ms},
		}, stats: guid.Stats{Rollbacks: 2}},
		"a wall step is seen at the end of the tick": {steps: []step{
			{skip: 1, sequence: 1}, {clock: ms / 2, jump: -hour, sequence: 2, unseen: true}, {clock: ms, err: guid.ErrClockRollback},
		}, stats: guid.Stats{Rollbacks: 1}},
		"a rollback within MaxDrift goes on from the last tick": {option: drift, steps: []step{
			{}, {clock: -10 * ms, sequence: 1}, {clock: -10*ms - 1, err: guid.ErrClockRollback},
			{clock: -5 * ms, skip: 2, tick: ms}, {clock: 2 * ms, tick: 2 * ms},
		}, stats: guid.Stats{Rollbacks: 1}},
		"MaxDrift takes ticks early while the lead fits": {option: drift, steps: []step{
			{skip: 4, tick: ms}, {skip: 38, tick: 10 * ms, sequence: 3},
			{err: guid.ErrClockStalled}, {clock: ms, tick: 11 * ms},
		}},
		"a frozen clock stalls, and then recovers": {steps: []step{
			{skip: 4, err: guid.ErrClockStalled}, {clock: ms - 1, err: guid.ErrClockStalled}, {clock: ms, tick: ms},
		}},
		"IDs follow a forward step within the limit": {steps: []step{
			{}, {clock: ms, jump: second, tick: second + ms}, {clock: 2 * ms, jump: -second - 2*ms, err: guid.ErrClockRollback},
		}, stats: guid.Stats{Rollbacks: 1}},
		"a glitch of any size costs nothing": {steps: []step{
			{}, {clock: ms, jump: second + 1, tick: ms}, {clock: 2 * ms, jump: -second - 1, tick: 2 * ms},
			{clock: second, jump: hour, skip: 2, tick: second, sequence: 2}, {clock: 4 * second, jump: -hour, tick: 4 * second},
			{clock: 5 * second, jump: 290 * year, tick: 5 * second}, {clock: 6 * second, jump: -290 * year, tick: 6 * second},
		}, stats: guid.Stats{ForwardJumps: 3}},
		"time stands still for a clock that is a little behind after a glitch": {steps: []step{
			{}, {clock: second, jump: hour, tick: second}, {clock: second + ms, jump: -hour - 30*ms, tick: second, sequence: 1},
			{clock: second + 31*ms, tick: second + ms}, {clock: second + 32*ms, jump: -2 * second, err: guid.ErrClockRollback},
		}, stats: guid.Stats{ForwardJumps: 1, Rollbacks: 1}},
		"a clock that is far behind after a glitch is a rollback": {steps: []step{
			{}, {clock: second, jump: hour, tick: second}, {clock: 2 * second, jump: -2 * hour, err: guid.ErrClockRollback},
		}, stats: guid.Stats{ForwardJumps: 1, Rollbacks: 1}},
		"a step beyond the layout is never followed": {steps: []step{
			{}, {clock: ms, jump: end, tick: ms}, {clock: hour, tick: hour},
		}, stats: guid.Stats{ForwardJumps: 1}},
		"the end of a glitch backwards is no step, even if it stayed above the last ID": {steps: []step{
			{}, {clock: 2 * hour, jump: -hour, tick: hour}, {clock: 2*hour + second, jump: hour, tick: 2*hour + second},
		}},
		"a lasting step back becomes steady time": {steps: []step{
			{}, {clock: 2 * hour, jump: -hour, tick: hour}, {clock: 3 * hour, tick: 2 * hour}, {clock: 4 * hour, jump: hour, tick: 3 * hour},
		}, stats: guid.Stats{ForwardJumps: 1}},
		"a limit of 0 follows any step": {option: guid.WithMaxForwardJump(0, hour), steps: []step{
			{}, {clock: ms, jump: 50 * day, tick: 50*day + ms},
		}},
		"a burst uses up the MaxDrift that a rollback needs": {option: drift, steps: []step{
			{skip: 32, tick: 8 * ms}, {clock: -3 * ms, err: guid.ErrClockRollback},
		}, stats: guid.Stats{Rollbacks: 1}},
		"a rollback that stays ahead of the last ID is counted": {steps: []step{
			{}, {clock: end, err: guid.ErrTimeOverflow}, {clock: ms, tick: ms},
		}, stats: guid.Stats{Rollbacks: 1}},
		"a step before the first ID is followed at once, and the next is held": {steps: []step{
			{jump: hour, tick: hour}, {clock: ms, jump: hour, tick: hour + ms},
		}, stats: guid.Stats{ForwardJumps: 2}},
		"a step beyond the layout is not followed before the first ID either": {steps: []step{
			{jump: end}, {clock: ms, jump: -end, tick: ms},
		}, stats: guid.Stats{ForwardJumps: 1}},
		"a glitch is seen however soon it follows a call": {steps: []step{
			{}, {clock: ms, tick: ms}, {clock: 2 * ms, jump: second + 1, tick: 2 * ms},
		}, stats: guid.Stats{ForwardJumps: 1}},
		"a limit under 100 ms holds between quiet calls": {option: guid.WithMaxForwardJump(10*ms, hour), steps: []step{
			{}, {clock: ms, tick: ms}, {clock: 2 * ms, jump: 20 * ms, tick: 2 * ms},
		}, stats: guid.Stats{ForwardJumps: 1}},
		"a step is followed once it has lasted for a minute": {steps: []step{
			{}, {clock: second, jump: hour, tick: second}, {clock: 61*second - 1, tick: 61*second - ms},
			{clock: 61 * second, tick: hour + 61*second}, {clock: 62 * second, tick: hour + 62*second},
		}, stats: guid.Stats{ForwardJumps: 1}},
		"the limit and the hold can be changed": {option: guid.WithMaxForwardJump(hour, second), steps: []step{
			{jump: hour, tick: hour}, {clock: ms, jump: day, tick: hour + ms}, {clock: second + ms, tick: day + hour + second + ms},
		}, stats: guid.Stats{ForwardJumps: 1}},
		"a second step has a hold of its own": {steps: []step{
			{}, {jump: hour, sequence: 1}, {clock: 59 * second, jump: hour, tick: 59 * second},
			{clock: 60 * second, tick: hour + 60*second}, {clock: 120 * second, tick: 2*hour + 120*second},
		}, stats: guid.Stats{ForwardJumps: 2}},
		"of a step that shrinks and grows, only the least is followed": {steps: []step{
			{}, {jump: 2 * hour, sequence: 1}, {clock: second, jump: -2*hour + 2*second, tick: second},
			{clock: 59 * second, jump: hour, tick: 59 * second}, {clock: 61 * second, tick: 63 * second},
		}, stats: guid.Stats{ForwardJumps: 3}},
		"corrections that keep coming are followed": {steps: []step{
			{}, {jump: 2 * second, sequence: 1}, {clock: 30 * second, jump: 2 * second, tick: 30 * second}, {clock: 60 * second, jump: 2 * second, tick: 62 * second},
			{clock: 90 * second, jump: 2 * second, tick: 92 * second}, {clock: 120 * second, jump: 2 * second, tick: 126 * second},
		}, stats: guid.Stats{ForwardJumps: 5}},
		"a glitch soon after a correction back costs nothing": {steps: []step{
			{}, {clock: ms, jump: -20 * second, err: guid.ErrClockRollback}, {clock: 30 * second, jump: hour, tick: 10 * second},
			{clock: 31 * second, jump: -hour, tick: 11 * second},
		}, stats: guid.Stats{ForwardJumps: 1, Rollbacks: 1}},
		"a clock that comes back inexactly from a rollback fails no more calls": {steps: []step{
			{}, {clock: ms, jump: -hour, err: guid.ErrClockRollback}, {clock: 5 * second, jump: hour + 2*second, tick: 5 * second},
			{clock: 6 * second, jump: -hour, err: guid.ErrClockRollback}, {clock: 9 * second, jump: hour - 4*second, tick: 7 * second},
		}, stats: guid.Stats{ForwardJumps: 1, Rollbacks: 2}},
		"a rollback that has nearly come back excuses no later glitch": {steps: []step{
			{}, {clock: ms, jump: -hour, err: guid.ErrClockRollback}, {clock: 5 * second, jump: hour - 900*ms, tick: 4100 * ms},
			{clock: 6 * second, jump: 1800 * ms, tick: 5100 * ms}, {clock: 7 * second, jump: -1800 * ms, tick: 6100 * ms},
		}, stats: guid.Stats{ForwardJumps: 1, Rollbacks: 1}},
		"idle time is no step, and small steps do not add up": {steps: []step{
			{}, {clock: hour, tick: hour}, {clock: 2 * hour, jump: second, tick: 2*hour + second},
			{clock: 3 * hour, jump: second, tick: 3*hour + 2*second},
		}},
		"the end of a rollback is no step, however long it lasted": {steps: []step{
			{}, {clock: ms, jump: -hour, err: guid.ErrClockRollback}, {clock: hour / 2, err: guid.ErrClockRollback},
			{clock: hour/2 + ms, jump: hour, tick: hour/2 + ms},
		}, stats: guid.Stats{Rollbacks: 1}},
		"the clock is before the epoch": {steps: []step{
			{clock: epoch - 1, err: guid.ErrBeforeEpoch}, {clock: epoch, tick: epoch},
		}, stats: guid.Stats{Rollbacks: 1}},
		"the last tick is the last": {steps: []step{
			{clock: end, err: guid.ErrTimeOverflow}, {clock: end - 1, skip: 3, tick: end - ms, sequence: 3},
			{clock: end - 1, err: guid.ErrTimeOverflow},
		}, stats: guid.Stats{Rollbacks: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			play := func(t *testing.T, c call, probe bool) {
				mock := mockAt(t0)
				wall := stepclock.New(mock, 0)
				opts := []guid.Option{guid.WithLayout(small())}
				if history.option != nil {
					opts = append(opts, history.option)
				}
				g, issued := open(t, 5, wall, opts...), 0
				for i, s := range history.steps {
					mock.Set(t0.Add(s.clock))
					wall.Step(s.jump)
					issued += len(fill(t, g, s.skip))
					if probe && !errors.Is(s.err, guid.ErrClockStalled) && !s.unseen { // a stall takes a wait to show
						require.ErrorIs(t, g.Ready(), s.err, "Ready, at step %d", i)
					}
					id, err := c(g, t.Context())
					require.ErrorIs(t, err, s.err, "step %d", i)
					if s.err != nil {
						require.Zero(t, id)
						continue
					}
					issued++
					require.Equal(t, compose(t, small(), s.tick, 5, s.sequence), id, "step %d", i)
				}
				stats := g.Stats()
				require.EqualValues(t, issued, stats.Issued)
				require.Equal(t, history.stats.Rollbacks, stats.Rollbacks)
				require.Equal(t, history.stats.ForwardJumps, stats.ForwardJumps)
			}
			forEach(t, allCalls, func(t *testing.T, c call) {
				play(t, c, false)
				play(t, c, true)
			})
		})
	}
}
