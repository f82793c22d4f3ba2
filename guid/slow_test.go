package guid_test

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

// slowGenerator is the obvious generator, for a clock that stands still during each call.
type slowGenerator struct {
	layout   guid.Layout
	worker   int64
	maxDrift time.Duration
	last     guid.Parts
	first    func(tick time.Time) int64 // the first sequence number of a tick that the clock has reached; nil for 0
}

func (s *slowGenerator) next(now time.Time, prev guid.ID) (guid.ID, error) {
	if s.last.Time.Sub(now) > s.maxDrift {
		return 0, guid.ErrClockRollback
	}
	p := guid.Parts{Time: now.Truncate(s.layout.Tick), Worker: s.worker}
	if !p.Time.After(s.last.Time) {
		p.Time, p.Sequence = s.last.Time, s.last.Sequence+1
	} else if s.first != nil {
		p.Sequence = s.first(p.Time)
	}
	if p.Sequence == 1<<s.layout.SequenceBits {
		p.Time, p.Sequence = p.Time.Add(s.layout.Tick), 0
	}
	id, err := s.layout.Compose(p)
	if err != nil {
		return 0, err
	}
	if id <= prev {
		return 0, guid.ErrFutureID
	}
	if p.Time.Sub(now) > s.maxDrift {
		return 0, guid.ErrClockStalled
	}
	s.last = p
	return id, nil
}

func TestMatchesTheSlowGenerator(t *testing.T) {
	outcomes := map[error]int{}
	for seed := range uint64(60) {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			l := guid.Standard()
			l.SequenceBits, l.SequenceAboveWorker = rng.IntN(5), rng.IntN(2) == 0
			l.Tick = []time.Duration{ms / 4, ms, 2 * ms}[rng.IntN(3)]
			slow := slowGenerator{layout: l, worker: rng.Int64N(4), maxDrift: time.Duration(rng.IntN(3)) * 1700 * time.Microsecond}
			mock := mockAt(t0)
			g := open(t, slow.worker, mock, guid.WithLayout(l), guid.WithMaxDrift(slow.maxDrift), guid.WithMaxWait(0))

			for i := range 300 {
				if rng.IntN(3) == 0 {
					mock.Add(time.Duration(rng.Int64N(int64(8*ms))) - 3*ms)
				}
				var prev guid.ID
				got := make([]guid.ID, 1)
				var err error
				switch rng.IntN(4) {
				case 0:
					got[0], err = callNextID(g, t.Context())
				case 1:
					got[0], err = g.Next(t.Context())
				case 2:
					prev = compose(t, l, mock.Since(t0)+time.Duration(rng.IntN(3)-1)*l.Tick, rng.Int64N(4), rng.Int64N(1<<l.SequenceBits))
					got[0], err = g.NextAfter(t.Context(), prev)
				case 3:
					got = make([]guid.ID, 1+rng.IntN(5))
					err = g.Fill(t.Context(), got)
				}

				want := make([]guid.ID, len(got))
				var wantErr error
				for j := range want {
					if want[j], wantErr = slow.next(mock.Now(), prev); wantErr != nil {
						clear(want)
						break
					}
				}
				require.ErrorIs(t, err, wantErr, "seed %d, call %d", seed, i)
				require.Equal(t, want, got, "seed %d, call %d", seed, i)
				outcomes[wantErr]++
			}
		})
	}
	require.Len(t, outcomes, 4, "the histories must reach an ID and each error: %v", outcomes)
}
