package guid_test

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

func backfill(t *testing.T, l guid.Layout, worker int64, after guid.ID) *guid.Backfill {
	b, err := guid.NewBackfill(l, worker, after)
	require.NoError(t, err)
	return b
}

func TestBackfillKeepsTimesSpillsAndResumesAnywhere(t *testing.T) {
	for seed := range uint64(20) {
		rng, l := rand.New(rand.NewPCG(seed, 0)), small()
		l.SequenceBits, l.SequenceAboveWorker = rng.IntN(3), rng.IntN(2) == 0
		whole, slow := backfill(t, l, 9, 0), slowGenerator{layout: l, worker: 9, maxDrift: day}
		slow.first = func(tick time.Time) int64 { // wherever a run of one row would start it
			id, err := backfill(t, l, 9, 0).At(tick)
			require.NoError(t, err)
			return sequenceOf(t, l, id)
		}
		var last guid.ID
		for made := t0; made.Before(t0.Add(200 * ms)); made = made.Add(time.Duration(rng.IntN(8)/7*rng.IntN(9000)) * us) {
			want, err := slow.next(made, 0)
			require.NoError(t, err)
			for _, b := range []*guid.Backfill{whole, backfill(t, l, 9, last)} {
				last, err = b.At(made)
				require.NoError(t, err)
				require.Equal(t, want, last)
			}
		}
	}
}

func TestBackfillStartsAtTheEpochButNeverAtZero(t *testing.T) {
	for worker, want := range []guid.ID{1, 1 << 12} {
		id, err := backfill(t, guid.Standard(), int64(worker), 0).At(guid.Standard().Epoch)
		require.NoError(t, err)
		assert.Equal(t, want, id)
	}
}

func TestBackfillRefusesBadRowsAndChangesNothing(t *testing.T) {
	l := guid.Standard()
	b := backfill(t, l, 9, 0)
	first, err := b.At(t0.Add(ms / 2))
	require.NoError(t, err)
	for made, want := range map[time.Time]error{
		t0: guid.ErrOutOfOrder, t0.Add(-day): guid.ErrOutOfOrder, {}: guid.ErrBeforeEpoch, l.Expires(): guid.ErrTimeOverflow,
		time.Now().AddDate(1, 0, 0): guid.ErrFutureID,
	} {
		id, err := b.At(made)
		require.ErrorIs(t, err, want)
		assert.Zero(t, id)
	}
	second, err := b.At(t0.Add(ms / 2).In(time.FixedZone("west", -3600)))
	require.NoError(t, err)
	assert.Equal(t, first+1, second)

	_, err = backfill(t, l, 9, first).At(t0.Add(-5 * time.Second))
	require.ErrorContains(t, err, "earlier than the row before it", "no spill is that long")
	l.Epoch, l.TimeBits = t0, 20 // which has ended
	end := l.Expires().Add(-ms)
	_, err = backfill(t, l, 9, compose(t, l, end.Sub(t0), 9, 4095)).At(end)
	require.ErrorIs(t, err, guid.ErrTimeOverflow)
	_, err = new(guid.Backfill).At(t0)
	require.ErrorIs(t, err, guid.ErrInvalidLayout)
}

func TestBackfillAllowsAMinuteAheadOfTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(t0))
		b := backfill(t, guid.Standard(), 9, 0)
		for range 2 {
			_, err := b.At(time.Now().Add(time.Minute))
			require.NoError(t, err)
			_, err = b.At(time.Now().Add(time.Minute + 1))
			require.ErrorIs(t, err, guid.ErrFutureID)
			time.Sleep(time.Hour)
		}
	})
}

func TestBackfillRefusesBadSettings(t *testing.T) {
	refusal := func(_ *guid.Backfill, err error) error { return err }
	require.ErrorIs(t, refusal(guid.NewBackfill(guid.Layout{}, 0, 0)), guid.ErrInvalidLayout)
	require.ErrorIs(t, refusal(guid.NewBackfill(guid.JSSafe(), 32, 0)), guid.ErrInvalidWorker)
	for _, after := range []guid.ID{-1, 1 << 53, compose(t, guid.JSSafe(), 0, 4, 0)} {
		require.ErrorIs(t, refusal(guid.NewBackfill(guid.JSSafe(), 5, after)), guid.ErrInvalidID)
	}
}
