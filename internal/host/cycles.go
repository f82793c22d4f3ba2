package host

import (
	"math"
	"slices"
	"strings"
	"time"
)

// These are the rules for using a cycle counter. They are built everywhere, so that any host tests them.

// clockSources holds the name of Linux's clock source, and the list of those that it could use.
type clockSources struct{ current, available string }

// trustTSC reports whether the kernel finds amd64's counter sound. A KVM guest may prefer kvm-clock
// even then. A counter that the kernel has found unstable is left off the list.
func (s clockSources) trustTSC() bool {
	return s.current == "tsc\n" || s.current == "kvm-clock\n" && slices.Contains(strings.Fields(s.available), "tsc")
}

// trustCNTVCT reports whether the kernel keeps its time by arm64's counter.
func (s clockSources) trustCNTVCT() bool { return s.current == "arch_sys_counter\n" }

// A measurement compares a run of reads of a counter with as many of the monotonic clock.
type measurement struct {
	counterTook, clockTook time.Duration
	cycles                 uint64 // how far the counter moved during its run
	steps                  int    // how many times it moved
}

// measure keeps the fastest of a few runs of each kind, which a pause of the thread has not spoilt.
func measure(counter func() uint64) measurement {
	const runs, reads = 5, 1000
	best := measurement{counterTook: math.MaxInt64, clockTook: math.MaxInt64}
	for range runs {
		began := time.Now()
		first := counter()
		last, steps := first, 0
		for range reads {
			if now := counter(); now != last {
				last, steps = now, steps+1
			}
		}
		if took := time.Since(began); took < best.counterTook {
			best.counterTook, best.cycles, best.steps = took, last-first, steps
		}
		began = time.Now()
		for range reads {
			_ = time.Since(began)
		}
		best.clockTook = min(best.clockTook, time.Since(began))
	}
	return best
}

// maxStep is small beside the 33 µs at the end of a tick in which a generator reuses no reading of the clock.
const maxStep = 2 * time.Microsecond

// scale returns a factor that makes the counter count at 1 GHz or more, or 0 if it should not be used.
func (m measurement) scale() uint64 {
	cheaper := m.counterTook < m.clockTook*3/4                // by more than noise
	fine := m.counterTook <= time.Duration(m.steps-1)*maxStep // n steps have n-1 whole gaps between them
	if !cheaper || !fine || int64(m.cycles) <= 0 {
		return 0
	}
	// It aims at 2 GHz, because a run that sees two steps may have lasted for little more than one.
	return uint64(math.Ceil(2 * float64(m.counterTook) / float64(m.cycles)))
}
