package sqlfunction

import (
	"fmt"
	"testing"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/sqltest"
)

// BenchmarkInsert times one statement that fills a new table, with PostgreSQL's default buffers.
func BenchmarkInsert(b *testing.B) {
	pg := sqltest.Postgres(b, "shared_buffers=128MB", "max_wal_size=1GB", "min_wal_size=80MB")
	reinstall(b, pg, guid.Standard())
	for _, rows := range []int{1_000_000, 10_000_000} {
		for _, key := range [][2]string{{"snowguid_next", "bigint"}, {"gen_random_uuid", "uuid"}} {
			b.Run(fmt.Sprintf("rows=%d/key=%s", rows, key[0]), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					pg.Exec(fmt.Sprintf("DROP TABLE IF EXISTS t; CREATE TABLE t (id %s PRIMARY KEY DEFAULT %s(), n int)", key[1], key[0]))
					pg.Exec("CHECKPOINT")
					b.StartTimer()
					pg.Exec(fmt.Sprintf("INSERT INTO t (n) SELECT generate_series(1, %d)", rows))
				}
			})
		}
	}
}
