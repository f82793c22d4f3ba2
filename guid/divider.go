package guid

import (
	"math"
	"math/bits"
	"time"
)

// A divider divides times into ticks by a multiplication, which takes a fraction of a division's time.
type divider struct {
	tick       time.Duration
	reciprocal uint64 // nearly 2^64 / tick, and never more
}

func newDivider(tick time.Duration) divider { return divider{tick, math.MaxUint64 / uint64(tick)} }

// divide returns the tick that holds elapsed, and how much of that tick is left.
// For a negative time the result has no meaning.
func (d divider) divide(elapsed time.Duration) (tick int64, left time.Duration) {
	quotient, _ := bits.Mul64(uint64(elapsed), d.reciprocal) // exact, or 1 too small
	past := elapsed - time.Duration(quotient)*d.tick
	if past >= d.tick {
		quotient, past = quotient+1, past-d.tick
	}
	return int64(quotient), d.tick - past
}
