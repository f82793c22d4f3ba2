package pool

import (
	"math"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

func TestChoiceIsRandomAmongUnusedAndIdleWorkers(t *testing.T) {
	chosen := map[int64]int{}
	for range 300 {
		bubble(t, func(t *testing.T, s *server) {
			s.put(t, 0, -25*time.Hour, "")
			s.put(t, 2, -25*time.Hour, "DEAD")
			s.put(t, 4, -23*time.Hour, "")
			chosen[claim(t, s.pool(0, 7)).record.Worker]++
		})
	}
	assert.Len(t, chosen, 3)
	for _, worker := range []int64{0, 2, 6} {
		assert.Greater(t, chosen[worker], 30)
	}
}

func TestChoiceIsRandomAmongReleasedWorkers(t *testing.T) {
	for _, token := range []string{"", "LONG DEAD"} {
		chosen := map[int64]bool{}
		for range 100 {
			bubble(t, func(t *testing.T, s *server) {
				for worker := range int64(6) {
					s.put(t, worker, -time.Duration(1+worker)*time.Hour, token)
				}
				chosen[claim(t, s.pool(0, 5)).record.Worker] = true
			})
		}
		assert.Len(t, chosen, 3)
	}
}

func TestOrderOfChoice(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		s.half = 1
		s.put(t, 1, -25*time.Hour, "")
		s.put(t, 3, -time.Hour, "")
		s.put(t, 2, -2*time.Hour, "")
		s.put(t, 5, -3*time.Hour, "DEAD")
		s.put(t, 4, -4*time.Hour, "DEAD")
		s.put(t, 9, -time.Second, "ELSEWHERE")
		s.put(t, 8, -time.Minute, "ELSEWHERE")
		s.put(t, 7, 2*time.Second, "")
		s.put(t, 6, time.Second, "")
		for _, want := range []int64{1, 3, 5, 0, 2, 4, 9, 8, 6, 7} {
			require.Equal(t, want, claim(t, s.pool(0, 9)).record.Worker)
		}
	})
}

func TestClaimReadsFewRecordsUntilThePoolIsNearlyFull(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		const size = 4000
		p, taken := s.pool(100, 100+size-1), map[int64]bool{}
		for len(taken) < size {
			worker := claim(t, p).record.Worker
			require.True(t, 100 <= worker && worker < 100+size && !taken[worker], worker)
			if taken[worker] = true; len(taken) == size*9/10 {
				assert.Less(t, s.read.Load(), int64(80*len(taken)))
			}
		}
		_, err := p.Claim(t.Context(), layout(), time.Now())
		require.ErrorIs(t, err, guid.ErrNoWorker)
	})
}

func TestSimultaneousRestartsDoNotFightOverTheOldestMark(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		const size = 1024
		for worker := range int64(size) {
			s.put(t, worker, -time.Hour-time.Duration(worker)*time.Second, "")
		}
		s.lag = ms
		var wg sync.WaitGroup
		for range size {
			wg.Go(func() {
				_, err := s.pool(0, size-1).Claim(t.Context(), layout(), time.Now())
				assert.NoError(t, err)
			})
		}
		wg.Wait()
		assert.Less(t, s.swaps.Load(), int64(5*size))
	})
}

func TestSampleOfAnyRangeIsDistinctAndInside(t *testing.T) {
	for _, r := range [][3]int64{{0, 0, 1}, {3, 3, 1}, {3, 4, 2}, {1, 7, 7}, {0, 1000, 8}, {0, math.MaxInt64 / 2, 8}} {
		seen := map[int64]bool{}
		for _, worker := range (Search{First: r[0], Last: r[1]}).sample(4) {
			require.True(t, r[0] <= worker && worker <= r[1] && !seen[worker])
			seen[worker] = true
		}
		assert.Len(t, seen, int(r[2]))
	}
}
