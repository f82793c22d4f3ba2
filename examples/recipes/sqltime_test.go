package recipes

import (
	"regexp"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func TestAnIDsTimeInSQL(t *testing.T) {
	// The servers are not in UTC, which must make no difference.
	for name, start := range map[string]func(testing.TB) *sqltest.Server{
		"PostgreSQL": func(tb testing.TB) *sqltest.Server { return sqltest.Postgres(tb, "fsync=off", "timezone=Asia/Tokyo") },
		"MariaDB":    func(tb testing.TB) *sqltest.Server { return sqltest.MySQL(tb, "--default-time-zone=+09:00") },
		"SQLite":     sqltest.SQLite,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			queries := pageBlocks(t, "recipes.md", "An ID's time in SQL", "sql", 2)[1]
			query := regexp.MustCompile("-- " + name + ".*\n(.*)").FindStringSubmatch(queries)
			require.NotNil(t, query)
			s := start(t)
			s.Exec("CREATE TABLE messages (id BIGINT)")
			insert := "INSERT INTO messages VALUES (1)"
			want := []time.Time{guid.Standard().Epoch}
			for i := range guid.ID(500) { // from the layout's last ID down to its first days
				id := 1<<63 - 1 - i*18_446_744_073_709_551
				parts, err := guid.Standard().Decode(id)
				require.NoError(t, err)
				insert, want = insert+", ("+id.String()+")", append(want, parts.Time)
			}
			s.Exec(insert)

			rows, err := s.DB.Query(query[1])
			require.NoError(t, err)
			defer func() { require.NoError(t, rows.Close()) }()
			var got []time.Time
			for rows.Next() {
				var text string
				require.NoError(t, rows.Scan(&text))
				format := time.DateTime
				if name == "PostgreSQL" {
					format = time.RFC3339
				}
				made, err := time.Parse(format, text)
				require.NoError(t, err)
				got = append(got, made.UTC())
			}
			require.NoError(t, rows.Err())
			assert.ElementsMatch(t, want, got)
		})
	}
}
