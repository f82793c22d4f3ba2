package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sqlitedriver "modernc.org/sqlite"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
)

// sqliteClockError is added to the clock of every connection of the driver "sqlite-wrong-clock".
var sqliteClockError atomic.Int64

func init() {
	wrong := new(sqlitedriver.Driver)
	wrong.MustRegisterScalarFunction("julianday", 1, func(*sqlitedriver.FunctionContext, []driver.Value) (driver.Value, error) {
		return 2440587.5 + float64(time.Now().Add(time.Duration(sqliteClockError.Load())).UnixMilli())/86400000, nil
	})
	sql.Register("sqlite-wrong-clock", wrong)
}

// wrongClock returns a pool, and a way to put the server's clock off by some time for its session.
func (d database) wrongClock(t *testing.T) (*sql.DB, func(time.Duration)) {
	switch d.dialect {
	case sqlstore.Postgres:
		return d.open(t, d.dsn+"&search_path=public,pg_catalog"), func(off time.Duration) {
			d.Exec(fmt.Sprintf("CREATE OR REPLACE FUNCTION public.clock_timestamp() RETURNS timestamptz "+
				"LANGUAGE sql AS $$SELECT pg_catalog.clock_timestamp() + interval '%d ms'$$", off.Milliseconds()))
		}
	case sqlstore.MySQL:
		db := d.open(t, d.dsn)
		db.SetMaxOpenConns(1)
		return db, func(off time.Duration) {
			_, err := db.Exec(fmt.Sprint("SET timestamp = ", time.Now().Add(off).Unix()))
			require.NoError(t, err)
		}
	}
	return d.Open("sqlite-wrong-clock", d.dsn), func(off time.Duration) { sqliteClockError.Store(int64(off)) }
}

// On SQLite this is a glitch of the host's clock, through which a generator keeps its own time.
func TestHoldersRenewThroughAWrongServerClock(t *testing.T) {
	on(t, []target{pgx, mariadb, sqlite}, func(t *testing.T, d database) {
		db, setOff := d.wrongClock(t)
		setOff(0)
		store := d.named(t, db, "messages")
		lease := claim(t, store)
		clocked, hasClock := lease.(guid.ClockLease)
		require.Equal(t, d.dialect != sqlstore.SQLite, hasClock)
		for _, off := range []time.Duration{30 * time.Second, -30 * time.Second, 5 * time.Hour, -5 * time.Hour} {
			setOff(off)
			mark := nextMark(lease)
			require.NoError(t, lease.Extend(t.Context(), mark))
			assert.Equal(t, mark, list(t, d.store(t))[0].Mark)
			_ = d.refuses(t, store, "this host's clock and the server's differ")
			if hasClock {
				skew, limit := clocked.Skew()
				assert.InDelta(t, off, skew, float64(limit))
				now, err := clocked.ServerTime(t.Context())
				require.NoError(t, err)
				assert.WithinDuration(t, time.Now().Add(off), now, limit)
			}
		}
		require.ErrorIs(t, lease.Extend(t.Context(), nextMark(lease).Add(time.Hour)), guid.ErrClockJump)
		require.NoError(t, lease.Release(t.Context(), time.Now()))
		assert.Equal(t, guid.WorkerFree, list(t, d.store(t))[0].State)

		setOff(0)
		g, err := guid.Acquire(t.Context(), d.named(t, db, "messages", sqlstore.WithWindow(3*time.Second)))
		require.NoError(t, err)
		setOff(5 * time.Hour)
		time.Sleep(3 * time.Second)
		require.EventuallyWithT(t, func(t *assert.CollectT) { assert.NoError(t, g.Ready()) }, patience, 10*ms, "past its first mark")
		assert.Equal(t, hasClock, g.Stats().StoreSkew > 4*time.Hour)
		require.NoError(t, g.Close())
	})
}

func TestRenewalIsTwoStatementsOnOneConnection(t *testing.T) {
	t.Parallel()
	d := mariadb.start(t)
	d.DB.SetMaxOpenConns(1)
	db := d.open(t, d.dsn)
	lease := claim(t, d.named(t, db, "messages"))

	// An attempt that never got a connection must not make the next one any longer.
	db.SetMaxOpenConns(1)
	hog, err := db.Conn(t.Context())
	require.NoError(t, err)
	require.ErrorIs(t, lease.Extend(within(t, 20*ms), nextMark(lease)), context.DeadlineExceeded)
	require.NoError(t, hog.Close())

	db.SetMaxIdleConns(0) // so that each turn at the pool is a connection
	connections, statements := d.counter(t, "Connections"), d.counter(t, "Com_select")+d.counter(t, "Com_update")
	require.NoError(t, renew(t, lease))
	assert.Equal(t, 1, d.counter(t, "Connections")-connections)
	assert.Equal(t, 2, d.counter(t, "Com_select")+d.counter(t, "Com_update")-statements)
}
