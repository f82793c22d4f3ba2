package sqlfunction

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/sqltest"
)

// A key is a function for a primary key's default, and the type that it returns.
type key struct{ function, returns string }

var keys = []key{{"snowguid_next", "bigint"}, {"gen_random_uuid", "uuid"}}

func (k key) newTable(pg *sqltest.Server) {
	pg.Exec(fmt.Sprintf("DROP TABLE IF EXISTS t; CREATE TABLE t (id %s PRIMARY KEY DEFAULT %s(), n int)", k.returns, k.function))
	pg.Exec("CHECKPOINT")
}

// BenchmarkInsert times one statement that fills a new table, with PostgreSQL's default buffers.
func BenchmarkInsert(b *testing.B) {
	pg := sqltest.Postgres(b, "shared_buffers=128MB", "max_wal_size=1GB", "min_wal_size=80MB")
	reinstall(b, pg, guid.Standard())
	for _, rows := range []int{1_000_000, 10_000_000} {
		for _, key := range keys {
			b.Run(fmt.Sprintf("rows=%d/key=%s", rows, key.function), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					key.newTable(pg)
					b.StartTimer()
					pg.Exec(fmt.Sprintf("INSERT INTO t (n) SELECT generate_series(1, %d)", rows))
				}
			})
		}
	}
}

// BenchmarkOneRow times inserts of one row, each in its own transaction. Commits are not synced, so
// that the disk does not hide the cost of the key. The schema "old" has release 0.3.0's function.
func BenchmarkOneRow(b *testing.B) {
	pg := sqltest.Postgres(b, "shared_buffers=128MB", "max_wal_size=1GB", "min_wal_size=80MB", "fsync=off")
	reinstall(b, pg, guid.Standard())
	pg.Exec("CREATE SCHEMA old; SET LOCAL search_path = old;" + oldText(b, "standard"))
	for _, sessions := range []int{1, 8, 64} {
		for _, key := range append(keys, key{"old.snowguid_next", "bigint"}) {
			b.Run(fmt.Sprintf("sessions=%d/key=%s", sessions, key.function), func(b *testing.B) {
				key.newTable(pg)
				conns := make([]*sql.Conn, sessions)
				for i := range conns {
					conns[i] = connect(b, pg.DB)
					exec(b, conns[i], "INSERT INTO t (n) VALUES (1)") // compiles the function
				}
				b.ResetTimer()
				var started atomic.Int64
				var wg sync.WaitGroup
				for _, conn := range conns {
					wg.Go(func() {
						for started.Add(1) <= int64(b.N) && !b.Failed() {
							// An argument makes the driver prepare the statement, as it would an application's.
							if _, err := conn.ExecContext(context.Background(), "INSERT INTO t (n) VALUES ($1)", 1); err != nil {
								b.Error(err)
							}
						}
					})
				}
				wg.Wait()
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "rows/s")
			})
		}
	}
}

// BenchmarkAfterIdle times one insert after 2 s with none. Run it with a count, as in -benchtime 10x.
func BenchmarkAfterIdle(b *testing.B) {
	pg := sqltest.Postgres(b, "fsync=off")
	reinstall(b, pg, guid.Standard())
	for _, key := range keys {
		b.Run("key="+key.function, func(b *testing.B) {
			key.newTable(pg)
			conn := connect(b, pg.DB)
			exec(b, conn, "INSERT INTO t (n) VALUES (1)") // compiles the function
			for b.Loop() {
				b.StopTimer()
				time.Sleep(2 * time.Second)
				b.StartTimer()
				exec(b, conn, "INSERT INTO t (n) VALUES (1)")
			}
		})
	}
}
