package sqlfunction

import (
	"context"
	"database/sql"
	"os"
	"slices"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

// worker is the highest of the smallest preset that has workers.
const worker = 31

// workerIn returns worker, or the highest of a layout that has fewer.
func workerIn(l guid.Layout) int64 { return min(worker, int64(1)<<l.WorkerBits-1) }

// These layouts have four IDs in 20 ms, so that even a slow server uses up every tick.
const (
	narrow     = "epoch=2020-01-01T00:00:00Z tick=20ms bits=time:38,worker:5,sequence:2"
	narrowWide = "epoch=2020-01-01T00:00:00Z tick=20ms bits=time:38,worker:20,sequence:2" // its gap lets calls skip the lock
)

var narrowLayouts = []string{
	narrow, narrowWide,
	"epoch=2020-01-01T00:00:00Z tick=20ms bits=time:38,sequence:2,worker:20",
	"epoch=2020-01-01T00:00:00Z tick=20ms bits=time:38,worker:0,sequence:2",
}

var presets = []string{"standard", "jssafe", "twitter", "discord", "instagram", "sonyflake", "nsq", "mastodon"}

func parse(tb testing.TB, layout string) guid.Layout {
	l, err := guid.ParseLayout(layout)
	require.NoError(tb, err)
	return l
}

// A session is a pool, a connection or a transaction.
type session interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func exec(tb testing.TB, s session, statement string) {
	tb.Helper()
	_, err := s.ExecContext(tb.Context(), statement)
	require.NoError(tb, err, statement)
}

// scalar returns the one value that a query selects.
func scalar[T any](tb testing.TB, s session, statement string, args ...any) (value T) {
	tb.Helper()
	require.NoError(tb, s.QueryRowContext(tb.Context(), statement, args...).Scan(&value), statement)
	return value
}

func text(tb testing.TB, l guid.Layout, worker int64) string {
	tb.Helper()
	text, err := sqlstore.PostgresFunction(l, worker)
	require.NoError(tb, err)
	return text
}

func install(tb testing.TB, s session, l guid.Layout, worker int64) error {
	tb.Helper()
	_, err := s.ExecContext(tb.Context(), text(tb, l, worker))
	return err
}

// oldText returns what release 0.3.0 gave for a preset and worker 31.
func oldText(tb testing.TB, preset string) string {
	text, err := os.ReadFile("../../../testdata/function-0.3.0/" + preset + ".sql")
	require.NoError(tb, err)
	return string(text)
}

// connect returns one session, which lasts until the test ends.
func connect(tb testing.TB, db *sql.DB) *sql.Conn {
	conn, err := db.Conn(tb.Context())
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = conn.Close() })
	return conn
}

// role returns a pool of a new role with no special rights, which connects to addr.
func role(pg *sqltest.Server, name, addr string) *sql.DB {
	pg.Exec("CREATE ROLE " + name + " LOGIN PASSWORD 'secret'")
	return pg.Open("pgx", pg.DSNFor(addr, name, "secret")+"&default_query_exec_mode=exec")
}

// reinstall starts again from an empty schema, in which any role may create things.
func reinstall(tb testing.TB, pg *sqltest.Server, l guid.Layout) {
	tb.Helper()
	empty(pg)
	require.NoError(tb, install(tb, pg.DB, l, workerIn(l)))
}

func empty(pg *sqltest.Server) {
	pg.Exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public; GRANT ALL ON SCHEMA public TO PUBLIC")
}

// begin opens a transaction that lasts until the test ends, unless the test ends it.
func begin(tb testing.TB, db *sql.DB) *sql.Tx {
	tx, err := db.BeginTx(tb.Context(), nil)
	require.NoError(tb, err)
	return tx
}

// awaitWaiters returns once n sessions wait for a lock.
func awaitWaiters(tb testing.TB, db *sql.DB, n int) {
	tb.Helper()
	require.Eventually(tb, func() bool {
		return scalar[int](tb, db, "SELECT count(*) FROM pg_locks WHERE NOT granted") >= n
	}, time.Minute, time.Millisecond)
}

// query returns the IDs that arrived, even if the statement then failed.
func query(ctx context.Context, s session, statement string, args ...any) (ids []guid.ID, err error) {
	rows, err := s.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var id guid.ID
		if err := rows.Scan(&id); err != nil {
			return ids, err
		}
		ids = append(ids, id)
	}
	return ids, rows.Err()
}

const selectIDs = "SELECT snowguid_next() FROM generate_series(1, $1::int)"

func one(tb testing.TB, s session) guid.ID {
	tb.Helper()
	return take(tb, s, 1)[0]
}

func take(tb testing.TB, s session, n int) []guid.ID {
	tb.Helper()
	ids, err := query(tb.Context(), s, selectIDs, n)
	require.NoError(tb, err)
	require.Len(tb, ids, n)
	return ids
}

func repeats(lists ...[]guid.ID) int {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return len(all) - len(slices.Compact(all))
}

func decode(tb testing.TB, l guid.Layout, id guid.ID) guid.Parts {
	tb.Helper()
	parts, err := l.Decode(id)
	require.NoError(tb, err)
	return parts
}
