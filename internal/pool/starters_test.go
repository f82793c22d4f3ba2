package pool

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func claimMany(t *testing.T, p *Pool, n int) (workers []int64) {
	for range n {
		workers = append(workers, claim(t, p).record.Worker)
	}
	return workers
}

func TestStarterWorkersAreAPreferenceWithinAHalf(t *testing.T) {
	starters, odd, even := []int64{7, 15}, []int64{3, 5, 9, 11, 13}, []int64{2, 4, 6, 8, 10, 12, 14}
	for isNew, order := range map[bool][][]int64{true: {starters, odd, even}, false: {odd, starters, even}} {
		bubble(t, func(t *testing.T, s *server) {
			s.durable, s.half, s.isNew = true, 1, isNew
			s.put(t, order[0][0], -time.Second, "") // so an unused worker would otherwise go first
			for _, want := range order {
				assert.ElementsMatch(t, want, claimMany(t, s.pool(2, 15), len(want)))
			}
		})
	}
}

// A sample of the odd workers alone would often have no starter worker that is free.
func TestNewStoreFindsItsStarterWorkersWhileHalfAreSpare(t *testing.T) {
	for range 30 {
		bubble(t, func(t *testing.T, s *server) {
			s.durable, s.half, s.isNew = true, 1, true
			for _, worker := range claimMany(t, s.pool(0, 1023), 64) {
				require.EqualValues(t, 7, worker%8)
			}
		})
	}
}

func TestOnlyADurableStoreKeepsStarterWorkers(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		s.half = 1
		s.put(t, 5, -time.Second, "")
		assert.Equal(t, s.durable, claim(t, s.pool(5, 7)).record.Worker == 5)
	})
}
