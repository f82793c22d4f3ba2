package guid

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDividerAgreesWithDivision(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		tick := max(time.Duration(rng.Int64()>>rng.IntN(63)), 1)
		some := time.Duration(rng.Int64() >> rng.IntN(8))
		start := some / tick * tick
		for _, elapsed := range []time.Duration{0, some, start, max(start-1, 0), math.MaxInt64} {
			got, left := newDivider(tick).divide(elapsed)
			require.Equal(t, [2]time.Duration{elapsed / tick, tick - elapsed%tick}, [2]time.Duration{time.Duration(got), left}, "%d / %d", elapsed, tick)
		}
	}
}
