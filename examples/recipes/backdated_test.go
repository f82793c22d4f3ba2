package recipes

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func insertBackdated(ctx context.Context, db *sql.DB, created time.Time) (guid.ID, error) {
	if time.Until(created) > time.Minute {
		return 0, guid.ErrFutureID
	}
	for span := time.Duration(1); ; span *= 2 {
		at := created.Add(rand.N(span) * time.Millisecond)
		id, err := guid.Standard().Compose(guid.Parts{Time: at, Worker: backdatedWorker, Sequence: rand.Int64N(4096)})
		if err != nil {
			return 0, err
		}
		err = db.QueryRowContext(ctx, `INSERT INTO orders (id, created_at) VALUES ($1, $2)
			ON CONFLICT (id) DO NOTHING RETURNING id`, id, created).Scan(&id)
		if !errors.Is(err, sql.ErrNoRows) {
			return id, err
		}
	}
}

func TestBackdatedRowsInAnyOrder(t *testing.T) {
	s := sqltest.Postgres(t, "fsync=off")
	s.DB.SetMaxIdleConns(4)
	s.Exec("CREATE TABLE orders (id bigint PRIMARY KEY, created_at timestamptz NOT NULL)")
	storeWithReservations(t, s.DB)
	insert := func(created time.Time, within time.Duration) {
		id, err := insertBackdated(t.Context(), s.DB, created)
		if err != nil {
			t.Error(err)
			return
		}
		parts, _ := guid.Standard().Decode(id)
		assert.WithinRange(t, parts.Time, created, created.Add(within))
		assert.EqualValues(t, backdatedWorker, parts.Worker)
	}
	day := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, years := range []int{3, 1, 2} {
		insert(day.AddDate(years, 0, 0), 0)
	}

	// Four writers add rows to a tick that is already full.
	first, err := guid.Standard().Compose(guid.Parts{Time: day, Worker: backdatedWorker})
	require.NoError(t, err)
	s.Exec("INSERT INTO orders SELECT " + first.String() + " + n, '2020-01-01Z' FROM generate_series(0, 4095) n")
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for range 100 {
				insert(day, time.Minute)
			}
		})
	}
	wg.Wait()
	var rows int
	require.NoError(t, s.DB.QueryRow("SELECT count(*) FROM orders").Scan(&rows))
	assert.Equal(t, 3+4096+400, rows)

	for years, want := range map[int]error{-20: guid.ErrBeforeEpoch, 1: guid.ErrFutureID} {
		_, err := insertBackdated(t.Context(), s.DB, time.Now().AddDate(years, 0, 0))
		require.ErrorIs(t, err, want)
	}
}
