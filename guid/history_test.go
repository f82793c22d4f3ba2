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
	const hour, second = time.Hour, time.Second
	epoch, end := small().Epoch.Sub(t0), small().Expires().Sub(t0)
	drift, guard := guid.WithMaxDrift(10*ms), guid.WithMaxForwardJump(second, time.Minute)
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
		"IDs follow a forward step": {steps: []step{
			{}, {clock: ms, jump: hour, tick: hour + ms}, {clock: 2 * ms, jump: -hour, err: guid.ErrClockRollback},
		}, stats: guid.Stats{Rollbacks: 1}},
		"by default a glitch of 50 days gives no ID, and costs nothing after": {steps: []step{
			{}, {clock: ms, jump: 50 * day, err: guid.ErrClockJump}, {clock: second, jump: -50 * day, tick: second},
		}, stats: guid.Stats{ForwardJumps: 1}},
		"by default the limit is a day, and the hold a minute": {steps: []step{
			{jump: day, tick: day}, {clock: ms, jump: day + 1, err: guid.ErrClockJump},
			{clock: time.Minute, err: guid.ErrClockJump}, {clock: time.Minute + ms, tick: 2*day + time.Minute + ms},
		}, stats: guid.Stats{ForwardJumps: 1}},
		"a limit of 0 turns the guard off": {option: guid.WithMaxForwardJump(0, hour), steps: []step{
			{}, {clock: ms, jump: 50 * day, tick: 50*day + ms},
		}},
		"a burst uses up the MaxDrift that a rollback needs": {option: drift, steps: []step{
			{skip: 32, tick: 8 * ms}, {clock: -3 * ms, err: guid.ErrClockRollback},
		}, stats: guid.Stats{Rollbacks: 1}},
		"a rollback that stays ahead of the last ID is counted": {steps: []step{
			{}, {clock: end, err: guid.ErrTimeOverflow}, {clock: ms, tick: ms},
		}, stats: guid.Stats{Rollbacks: 1}},
		"a guarded jump changes nothing": {option: guard, steps: []step{
			{}, {clock: ms, jump: hour, err: guid.ErrClockJump}, {clock: second, err: guid.ErrClockJump},
			{clock: 2 * second, jump: -hour, tick: 2 * second},
		}, stats: guid.Stats{ForwardJumps: 1}},
		"a jump before the first call is guarded": {option: guard, steps: []step{
			{jump: hour, err: guid.ErrClockJump}, {jump: -hour},
		}, stats: guid.Stats{ForwardJumps: 1}},
		"a guarded jump is trusted after the hold": {option: guard, steps: []step{
			{}, {clock: second, jump: hour, err: guid.ErrClockJump}, {clock: 61*second - 1, err: guid.ErrClockJump},
			{clock: 61 * second, tick: hour + 61*second}, {clock: 62 * second, tick: hour + 62*second},
		}, stats: guid.Stats{ForwardJumps: 1}},
		"a second jump starts the hold again": {option: guard, steps: []step{
			{jump: hour, err: guid.ErrClockJump}, {clock: 59 * second, jump: hour, err: guid.ErrClockJump},
			{clock: 61 * second, err: guid.ErrClockJump}, {clock: 119 * second, tick: 2*hour + 119*second},
		}, stats: guid.Stats{ForwardJumps: 2}},
		"a jump that shrinks and grows starts the hold again": {option: guard, steps: []step{
			{jump: 2 * hour, err: guid.ErrClockJump}, {clock: second, jump: -2*hour + 2*second, err: guid.ErrClockJump},
			{clock: 59 * second, jump: hour, err: guid.ErrClockJump}, {clock: 61 * second, err: guid.ErrClockJump},
		}, stats: guid.Stats{ForwardJumps: 3}},
		"the guard passes idle time and small steps": {option: guard, steps: []step{
			{}, {clock: hour, tick: hour}, {clock: 2 * hour, jump: second, tick: 2*hour + second},
			{clock: 3 * hour, jump: second, tick: 3*hour + 2*second},
		}},
		"the guard passes the end of a rollback": {option: guard, steps: []step{
			{}, {clock: ms, jump: -hour, err: guid.ErrClockRollback}, {clock: 2 * ms, jump: hour, tick: 2 * ms},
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
