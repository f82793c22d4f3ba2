package sqlfunction

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func TestFillsAColumnInEveryPreset(t *testing.T) {
	pg := sqltest.Postgres(t)
	for _, name := range []string{"standard", "jssafe", "twitter", "discord", "instagram", "sonyflake", "nsq"} {
		l, err := guid.ParseLayout(name)
		require.NoError(t, err)
		pg.Exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
		require.NoError(t, install(t, pg.DB, l, worker))
		require.NoError(t, install(t, pg.DB, l, worker))
		pg.Exec("CREATE TABLE messages (id bigint PRIMARY KEY DEFAULT snowguid_next(), n int)")
		start := time.Now()
		ids, err := query(t.Context(), pg.DB, "INSERT INTO messages (n) SELECT generate_series(1, 5000) RETURNING id")
		require.NoError(t, err, name)
		require.Len(t, ids, 5000)
		assert.IsIncreasing(t, ids, name)
		for _, id := range []guid.ID{ids[0], ids[4999]} {
			parts := decode(t, l, id)
			assert.EqualValues(t, worker, parts.Worker, name)
			assert.WithinRange(t, parts.Time, start.Add(-l.Tick), time.Now(), name)
		}
	}
}
