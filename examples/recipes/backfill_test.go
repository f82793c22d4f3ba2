package recipes

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

const backfillWorker, backdatedWorker = 1023, 1022

func reserveWorkers(ctx context.Context, store guid.ManagedStore) error {
	return errors.Join(
		store.Reserve(ctx, guid.Standard(), backfillWorker, "backfill"),
		store.Reserve(ctx, guid.Standard(), backdatedWorker, "backdated rows"))
}

func storeWithReservations(t *testing.T, db *sql.DB) guid.Store {
	store, err := sqlstore.New(db, sqlstore.Postgres, "orders")
	require.NoError(t, err)
	require.NoError(t, reserveWorkers(t.Context(), store))
	workers, err := store.Workers(t.Context())
	require.NoError(t, err)
	require.Equal(t, []guid.WorkerInfo{
		{Worker: backdatedWorker, State: guid.WorkerReserved, Holder: "backdated rows"},
		{Worker: backfillWorker, State: guid.WorkerReserved, Holder: "backfill"},
	}, workers)
	return store
}

func backfill(ctx context.Context, conn *pgx.Conn) error {
	var last guid.ID // of this worker only: live rows have later IDs
	err := conn.QueryRow(ctx, `SELECT coalesce(max(id), 0) FROM orders WHERE (id >> 12) & 1023 = $1`, backfillWorker).Scan(&last)
	if err != nil {
		return err
	}
	b, err := guid.NewBackfill(guid.Standard(), backfillWorker, last)
	if err != nil {
		return err
	}
	for {
		rows, err := conn.Query(ctx, `SELECT old_id, created_at FROM orders WHERE id IS NULL ORDER BY created_at, old_id LIMIT 1000`)
		if err != nil {
			return err
		}
		var oldIDs, ids []int64
		var oldID int64
		var created time.Time
		_, err = pgx.ForEachRow(rows, []any{&oldID, &created}, func() error {
			id, err := b.At(created)
			if err != nil {
				return fmt.Errorf("order %d: %w", oldID, err)
			}
			oldIDs, ids = append(oldIDs, oldID), append(ids, int64(id))
			return nil
		})
		if err != nil || len(ids) == 0 {
			return err
		}
		_, err = conn.Exec(ctx, `
			UPDATE orders SET id = batch.id FROM unnest($1::bigint[], $2::bigint[]) AS batch (old_id, id)
			WHERE orders.old_id = batch.old_id AND orders.id IS NULL`, oldIDs, ids)
		if err != nil {
			return err
		}
	}
}

func TestBackfill(t *testing.T) {
	s := sqltest.Postgres(t, "fsync=off")
	conn, err := pgx.Connect(t.Context(), s.DSN())
	require.NoError(t, err)
	defer func() { require.NoError(t, conn.Close(t.Context())) }()
	count := func(t *testing.T, where string) (n int) {
		require.NoError(t, s.DB.QueryRow("SELECT count(*) FROM orders WHERE "+where).Scan(&n))
		return n
	}

	// 5,000 rows share a time, which overfills a tick. The other 500 have keys against the order of their times.
	s.Exec(`CREATE TABLE orders (old_id bigint PRIMARY KEY, created_at timestamptz NOT NULL);
		INSERT INTO orders SELECT n, '2020-01-01Z' FROM generate_series(1, 5000) n;
		INSERT INTO orders SELECT 6000 - n, '2021-01-01Z'::timestamptz + n * interval '1500 us' FROM generate_series(1, 500) n`)
	for statement := range strings.Lines(block(t, "Backfilling a table", "sql")) {
		s.Exec(statement)
	}
	g, err := guid.Acquire(t.Context(), storeWithReservations(t, s.DB))
	require.NoError(t, err)
	live, err := g.Next(t.Context())
	require.NoError(t, err)
	require.NoError(t, g.Close())
	s.Exec("INSERT INTO orders VALUES (9000, now(), " + live.String() + ")")

	t.Run("goes on where it stopped", func(t *testing.T) {
		for _, done := range []int{2000, 5000} { // before the tick is full, and after
			s.Exec(fmt.Sprintf("ALTER TABLE orders ADD CONSTRAINT stop CHECK (id IS NULL OR old_id NOT BETWEEN %d AND 5999)", done+1))
			require.ErrorContains(t, backfill(t.Context(), conn), `"stop"`)
			require.Equal(t, done+1, count(t, "id IS NOT NULL"))
			s.Exec("ALTER TABLE orders DROP CONSTRAINT stop")
		}
		require.NoError(t, backfill(t.Context(), conn))
		require.NoError(t, backfill(t.Context(), conn))

		rows, err := conn.Query(t.Context(), "SELECT id, created_at FROM orders WHERE old_id < 9000 ORDER BY created_at, old_id")
		require.NoError(t, err)
		got, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
			ID      guid.ID
			Created time.Time
		}])
		require.NoError(t, err)
		require.Len(t, got, 5500)
		unbroken, err := guid.NewBackfill(guid.Standard(), backfillWorker, 0)
		require.NoError(t, err)
		for i, row := range got {
			want, err := unbroken.At(row.Created)
			require.NoError(t, err)
			require.Equal(t, want, row.ID, "row %d", i)
		}
		assert.Equal(t, 1, count(t, "old_id = 9000 AND id = "+live.String()))
	})

	t.Run("names a row that it cannot place", func(t *testing.T) {
		for created, want := range map[string]error{"2016-01-01Z": guid.ErrBeforeEpoch, "2020-06-01Z": guid.ErrOutOfOrder, "2080-01-01Z": guid.ErrFutureID} {
			s.Exec("INSERT INTO orders VALUES (7000, '" + created + "')")
			err := backfill(t.Context(), conn)
			require.ErrorIs(t, err, want)
			require.ErrorContains(t, err, "order 7000")
			s.Exec("DELETE FROM orders WHERE old_id = 7000")
		}
	})

	t.Run("the table refuses a repeated ID", func(t *testing.T) {
		_, err := s.DB.Exec("INSERT INTO orders VALUES (9001, now(), $1)", live)
		require.ErrorContains(t, err, "duplicate key")
	})
}
