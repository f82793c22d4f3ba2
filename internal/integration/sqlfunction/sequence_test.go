package sqlfunction

import (
	"context"
	"database/sql"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func TestLastvalAndCurrvalGiveTheID(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	writer := connect(t, role(pg, "writer", pg.Addr))
	for _, name := range narrowLayouts {
		for _, cache := range []string{"1", "100"} {
			reinstall(t, pg, parse(t, name))
			pg.Exec("ALTER SEQUENCE snowguid_last_id CACHE " + cache + `;
				CREATE TABLE messages (n serial, id bigint DEFAULT snowguid_next());
				GRANT ALL ON messages, messages_n_seq TO writer`)
			for range 6 { // more than a tick holds
				id := scalar[guid.ID](t, writer, "INSERT INTO messages DEFAULT VALUES RETURNING id")
				one(t, pg.DB) // another session's makes no difference
				assert.Equal(t, id, scalar[guid.ID](t, writer, "SELECT lastval()"), name)
				assert.Equal(t, id, scalar[guid.ID](t, writer, "SELECT currval('snowguid_last_id')"), name)
			}
		}
	}
}

func TestACacheKeepsIDsIncreasingAcrossSessions(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	reinstall(t, pg, parse(t, "epoch=2020-01-01T00:00:00Z tick=500ms bits=time:32,worker:10,sequence:12"))
	pg.Exec("ALTER SEQUENCE snowguid_last_id CACHE 100")
	first, second := connect(t, pg.DB), connect(t, pg.DB)
	var ids []guid.ID
	for range 10 {
		ids = append(ids, one(t, first), one(t, second))
	}
	assert.IsIncreasing(t, ids)
}

// The ticks are long, so that a call outside the lock would find room in the present one.
func TestNoSettingLetsACallSkipTheLockIfTheGapIsSmall(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	reinstall(t, pg, parse(t, "epoch=2020-01-01T00:00:00Z tick=1s bits=time:32,worker:5,sequence:12"))
	setting := scalar[string](t, pg.DB, "SELECT substring(prosrc FROM 'snowguid[.]m[0-9a-f]+') FROM pg_proc WHERE proname = 'snowguid_next'")
	caller := connect(t, pg.DB)
	exec(t, caller, "SET lock_timeout = '10ms'; SET "+setting+" = 'unlocked'")
	last := one(t, caller)
	exec(t, begin(t, pg.DB), "SELECT pg_advisory_xact_lock(x'736e6f7767756964'::bigint)") // the function's lock
	_, err := query(t.Context(), caller, selectIDs, 1)
	require.ErrorContains(t, err, "lock timeout")
	assert.Equal(t, last, scalar[guid.ID](t, pg.DB, "SELECT last_value FROM snowguid_last_id"))
}

func TestTuningTheSequenceUnderLoadKeepsIDsRight(t *testing.T) {
	t.Parallel()
	pg, l := sqltest.Postgres(t, "fsync=off"), guid.Standard()
	reinstall(t, pg, l)
	traffic := startTraffic(t, pg.DB, "SELECT snowguid_next() FROM generate_series(1, 100)")
	for _, tuning := range []string{"CACHE 100", "CACHE 10000", "CACHE 1", "INCREMENT 50", "INCREMENT -1", "INCREMENT 1", "START 7"} {
		pg.Exec("ALTER SEQUENCE snowguid_last_id " + tuning)
		traffic.await(t, 2000)
	}
	ids := traffic.stop(t)
	assert.Zero(t, repeats(ids))
	assert.Less(t, slices.Max(ids), l.MinID(time.Now().Add(l.Tick)), "IDs are ahead of the clock")
}

// The ticks are long, so that each restore falls in one that has IDs already.
func TestRestoringDataIntoADatabaseInUse(t *testing.T) {
	t.Parallel()
	pg, l := sqltest.Postgres(t, "fsync=off"), parse(t, "epoch=2020-01-01T00:00:00Z tick=200ms bits=time:35,worker:10,sequence:12")
	clock := pg.FakeClock()
	clock.Set(-4 * time.Minute)
	reinstall(t, pg, l)
	dump := pg.Dump()
	clock.Set(0)
	traffic := startTraffic(t, pg.DB, "SELECT snowguid_next() FROM generate_series(1, 100)")
	for range 3 {
		traffic.await(t, 2000)
		pg.RestoreSection(dump, "data")
	}
	traffic.await(t, 2000)
	ids := traffic.stop(t)
	assert.Zero(t, repeats(ids))
	assert.Less(t, slices.Max(ids), l.MinID(time.Now().Add(l.Tick)), "IDs are ahead of the clock")
}

func TestARestoredCopyGoesOnFromTheLastID(t *testing.T) {
	t.Parallel()
	original, restored, l := sqltest.Postgres(t), sqltest.Postgres(t), guid.Standard()
	require.NoError(t, install(t, original.DB, l, worker))
	last := one(t, original.DB)
	restored.FakeClock().Set(-time.Hour)
	restored.Restore(original.Dump())
	reader := connect(t, role(restored, "reader", restored.Addr))
	assert.Equal(t, last+1, one(t, reader))
	assert.Equal(t, last+1, scalar[guid.ID](t, reader, "SELECT lastval()"))
}

// traffic is four sessions that repeat a statement which returns IDs.
type traffic struct {
	cancel context.CancelFunc
	wg     sync.WaitGroup

	mu     sync.Mutex
	ids    []guid.ID
	failed error
}

func startTraffic(t *testing.T, db *sql.DB, statement string) *traffic {
	ctx, cancel := context.WithCancel(t.Context())
	tr := &traffic{cancel: cancel}
	for range 4 {
		conn := connect(t, db)
		tr.wg.Go(func() {
			for ctx.Err() == nil {
				ids, err := query(t.Context(), conn, statement)
				tr.mu.Lock()
				if tr.ids = append(tr.ids, ids...); err != nil {
					tr.failed = err
				}
				tr.mu.Unlock()
			}
		})
	}
	return tr
}

// await waits for n more IDs.
func (tr *traffic) await(t *testing.T, n int) {
	t.Helper()
	progress := func() (int, error) {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		return len(tr.ids), tr.failed
	}
	start, _ := progress()
	require.Eventually(t, func() bool {
		count, err := progress()
		return count >= start+n || err != nil
	}, time.Minute, time.Millisecond)
}

// stop returns all the IDs, and fails the test if any statement failed.
func (tr *traffic) stop(t *testing.T) []guid.ID {
	t.Helper()
	tr.cancel()
	tr.wg.Wait()
	require.NoError(t, tr.failed)
	return tr.ids
}
