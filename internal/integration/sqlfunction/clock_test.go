package sqlfunction

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func TestGoesOnFromTheLastIDWhileTheClockIsBehind(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	clock := pg.FakeClock()
	for _, name := range narrowLayouts {
		l := parse(t, name)
		clock.Set(0)
		reinstall(t, pg, l)
		last := one(t, pg.DB)
		clock.Set(-time.Hour)
		ids := take(t, pg.DB, 40)
		assert.IsIncreasing(t, append([]guid.ID{last}, ids...), name)
		assert.Equal(t, 10*l.Tick, decode(t, l, ids[39]).Time.Sub(decode(t, l, last).Time), name)
		assert.Less(t, ids[39], l.MinID(time.Now().Add(3*l.Tick)), "IDs gained on the clock: %s", name)

		clock.Set(time.Hour)
		assert.WithinDuration(t, time.Now().Add(time.Hour), decode(t, l, one(t, pg.DB)).Time, time.Minute, name)
	}
}

func TestAStepBackDoesNotProlongAWait(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	clock := pg.FakeClock()
	reinstall(t, pg, parse(t, narrow))
	defer time.AfterFunc(200*time.Millisecond, func() { clock.Set(-time.Hour) }).Stop()
	assert.IsIncreasing(t, take(t, pg.DB, 100)) // or the test times out
}

// The committed transaction writes nothing of its own, and takes an ID that only the open one has logged.
func TestACommittedIDOutlastsACrashWithAStepBack(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "wal_writer_delay=10s")
	clock := pg.FakeClock()
	reinstall(t, pg, parse(t, "epoch=2020-01-01T00:00:00Z tick=1s bits=time:31,worker:10,sequence:12"))
	for round := range time.Duration(3) {
		clock.Set((round + 1) * time.Hour)
		take(t, begin(t, pg.DB), 2)
		tx := begin(t, pg.DB)
		exec(t, tx, "SELECT txid_current()")
		committed := one(t, tx)
		require.NoError(t, tx.Commit())
		clock.Crash(0)
		require.Greater(t, one(t, pg.DB), committed)
	}
}

func TestRefusesATimeOutsideTheLayout(t *testing.T) {
	t.Parallel()
	pg, l := sqltest.Postgres(t), parse(t, narrow)
	clock := pg.FakeClock()
	l.Epoch, l.TimeBits = time.Now().Add(-time.Hour), 20 // under six hours
	const refusal = "the layout lasts from"

	clock.Set(6 * time.Hour)
	require.ErrorContains(t, install(t, pg.DB, l, worker), refusal)
	clock.Set(0)
	require.NoError(t, install(t, pg.DB, l, worker))
	for _, offset := range []time.Duration{-2 * time.Hour, 6 * time.Hour} {
		clock.Set(offset)
		_, err := query(t.Context(), pg.DB, selectIDs, 1)
		require.ErrorContains(t, err, refusal)
		clock.Set(0)
		assert.WithinDuration(t, time.Now(), decode(t, l, one(t, pg.DB)).Time, time.Minute, "a refusal changes nothing")
	}

	// Put the last ID in the last tick but one, with the clock behind it.
	last, err := l.Compose(guid.Parts{Time: l.Expires().Add(-2 * l.Tick), Worker: worker})
	require.NoError(t, err)
	pg.Exec("SELECT setval('snowguid_last_id', " + last.String() + ")")
	var ids []guid.ID
	for range 7 {
		ids = append(ids, one(t, pg.DB))
	}
	assert.Equal(t, guid.Parts{Time: l.Expires().Add(-l.Tick), Worker: worker, Sequence: 3}, decode(t, l, slices.Max(ids)))
	_, err = query(t.Context(), pg.DB, selectIDs, 1)
	require.ErrorContains(t, err, refusal)
}
