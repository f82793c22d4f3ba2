package guid

import (
	"fmt"
	"sync"
	"time"

	"github.com/benbjohnson/clock"
)

// registry holds NewGUID's sequencers. None is ever dropped: its last tick is all that keeps the
// next generator of that worker from repeating IDs.
var registry = struct {
	sync.Mutex
	sequencers map[sequenceKey]*sequencer
}{sequencers: map[sequenceKey]*sequencer{}}

type sequenceKey struct {
	worker int64
	space  Layout // canonical
	clock  clock.Clock
}

func sharedSequencer(worker int64, set *settings) *sequencer {
	key := sequenceKey{worker, set.layout.canonical(), set.clock}
	registry.Lock()
	defer registry.Unlock()
	s := registry.sequencers[key]
	if s == nil {
		s = newSequencer(set)
		s.assign(worker, s.restartFloor(0)) // join raises it for a MaxDrift
		registry.sequencers[key] = s
	}
	return s
}

// join locks, and counts a new handle. One that has no open sibling may change the tolerance.
func (s *sequencer) join(t tolerance) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case t == s.tolerance:
	case s.handles > 0:
		return fmt.Errorf("guid: worker %d is already open with WithMaxDrift(%v) and WithMaxForwardJump(%v, %v)",
			s.worker, s.maxDrift, s.jumpLimit, s.jumpHold)
	default:
		floor := s.restartFloor(t.maxDrift)
		if floor == s.layout.ticks() {
			return fmt.Errorf("%w: WithMaxDrift(%v) reaches past %s", ErrTimeOverflow, t.maxDrift, stamp(s.layout.Expires()))
		}
		s.seal()
		if floor >= s.last.tick {
			s.assign(s.worker, floor)
		}
		s.tolerance = t
	}
	s.handles++
	return nil
}

// restartFloor returns the highest tick that an earlier process on this clock can have used, or -1.
func (s *sequencer) restartFloor(maxDrift time.Duration) int64 {
	l := &s.layout
	if s.clock != systemClock || !s.origin.Before(l.Expires()) {
		return -1
	}
	return l.tickAt(l.elapsed(s.origin.Add(maxDrift)))
}

// leave locks, and undoes join.
func (s *sequencer) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handles--
}
