package guid

import (
	"fmt"
	"sync"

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
		s.assign(worker, s.restartFloor())
		registry.sequencers[key] = s
	}
	return s
}

// restartFloor returns the highest tick that an earlier process on this clock can have used, or -1.
func (s *sequencer) restartFloor() int64 {
	now := s.read()
	if s.clock != systemClock || s.layout.checkTick(now.tick, now.wall) != nil {
		return -1
	}
	return min(s.layout.tickAt(s.layout.elapsed(now.wall.Add(s.maxDrift))), s.layout.ticks()-1)
}

// join locks, and counts a new handle. The only open handle may change the tolerance.
func (s *sequencer) join(t tolerance) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t != s.tolerance {
		if s.handles > 0 {
			return fmt.Errorf("guid: worker %d is already open with WithMaxDrift(%v) and WithMaxForwardJump(%v, %v)",
				s.worker, s.maxDrift, s.jumpLimit, s.jumpHold)
		}
		s.tolerance = t
		s.seal()
	}
	s.handles++
	return nil
}

// leave locks, and undoes join.
func (s *sequencer) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handles--
}
