package recipes

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func addPartition(ctx context.Context, db *sql.DB, year int, month time.Month) error {
	l, from := guid.Standard(), time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	_, err := db.ExecContext(ctx, fmt.Sprintf(
		`CREATE TABLE IF NOT EXISTS messages_%s PARTITION OF messages FOR VALUES FROM (%d) TO (%d)`,
		from.Format("2006_01"), l.MinID(from), l.MinID(from.AddDate(0, 1, 0))))
	return err
}

func TestPartitionsHoldExactlyTheirMonths(t *testing.T) {
	s := sqltest.Postgres(t, "fsync=off")
	s.Exec(pageBlocks(t, "recipes.md", "Partitions by time", "sql", 2)[0])
	for _, month := range []time.Month{12, 13, 12} {
		require.NoError(t, addPartition(t.Context(), s.DB, 2026, month))
	}

	l, newYear := guid.Standard(), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	december, january, february := l.MinID(newYear.AddDate(0, -1, 0)), l.MinID(newYear), l.MinID(newYear.AddDate(0, 1, 0))
	const insert = "INSERT INTO messages VALUES ($1, '') RETURNING tableoid::regclass::text"
	for id, want := range map[guid.ID]string{
		december: "messages_2026_12", january - 1: "messages_2026_12", january: "messages_2027_01", february - 1: "messages_2027_01",
	} {
		var got string
		require.NoError(t, s.DB.QueryRow(insert, id).Scan(&got))
		assert.Equal(t, want, got)
	}
	for _, id := range []guid.ID{december - 1, february} {
		_, err := s.DB.Exec(insert, id)
		require.ErrorContains(t, err, "no partition")
	}

	var plan string
	require.NoError(t, s.DB.QueryRow("EXPLAIN (FORMAT JSON) SELECT * FROM messages WHERE id >= $1 AND id < $2", january, february).Scan(&plan))
	assert.Equal(t, []string{`"messages_2027_01"`}, regexp.MustCompile(`"messages_\d+_\d+"`).FindAllString(plan, -1))
}

func TestSQLFunctionsMakeAndSelectAMonthsPartition(t *testing.T) {
	s, l := sqltest.Postgres(t, "fsync=off", "timezone=Asia/Tokyo"), guid.Standard()
	functions, err := sqlstore.PostgresFunction(l, 1000)
	require.NoError(t, err)
	s.Exec(functions)
	for _, statement := range pageBlocks(t, "recipes.md", "Partitions by time", "sql", 2) {
		s.Exec(statement)
	}
	for _, month := range []time.Month{11, 13} { // these would fail if they overlapped December
		require.NoError(t, addPartition(t.Context(), s.DB, 2026, month))
	}
	december := time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)
	january := december.AddDate(0, 1, 0)
	for _, id := range []guid.ID{l.MinID(december) - 1, l.MinID(december), l.MinID(january) - 1, l.MinID(january)} {
		s.Exec("INSERT INTO messages VALUES (" + id.String() + ", '')")
	}

	query := strings.TrimSuffix(pageBlocks(t, "recipes.md", "An ID's time in SQL", "sql", 2)[0], ";")
	var first, last time.Time
	require.NoError(t, s.DB.QueryRow("SELECT min(made), max(made) FROM ("+query+") AS times (made)").Scan(&first, &last))
	assert.Equal(t, []time.Time{december, january.Add(-l.Tick)}, []time.Time{first.UTC(), last.UTC()})
	plan := queryText(t, s, "EXPLAIN (FORMAT JSON) "+query)
	assert.Equal(t, []string{`"messages_2026_12"`}, regexp.MustCompile(`"messages_\d+_\d+"`).FindAllString(plan, -1))
}

func TestDroppingAPartitionRemovesOnlyItsMonth(t *testing.T) {
	s := sqltest.Postgres(t, "fsync=off")
	s.Exec(pageBlocks(t, "recipes.md", "Partitions by time", "sql", 2)[0])
	for _, month := range []time.Month{12, 13} {
		require.NoError(t, addPartition(t.Context(), s.DB, 2026, month))
	}
	january := guid.Standard().MinID(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
	s.Exec(fmt.Sprintf("INSERT INTO messages VALUES (%d, ''), (%d, '')", january-1, january))
	detach, drop, _ := strings.Cut(block(t, "Dropping old partitions", "sql"), "\n")

	for _, obstacle := range []struct{ add, message, remove string }{
		{"CREATE TABLE rest PARTITION OF messages DEFAULT", "default partition", "DROP TABLE rest"},
		{"CREATE TABLE likes (id bigint REFERENCES messages); INSERT INTO likes SELECT id FROM messages", "foreign key", "DROP TABLE likes"},
	} {
		s.Exec(obstacle.add)
		_, err := s.DB.Exec(detach)
		require.ErrorContains(t, err, obstacle.message)
		s.Exec(obstacle.remove)
	}

	s.Exec(detach)
	s.Exec(drop)
	var left string
	require.NoError(t, s.DB.QueryRow("SELECT string_agg(id::text, ' ') FROM messages").Scan(&left))
	assert.Equal(t, january.String(), left)
	_, err := s.DB.Exec("INSERT INTO messages VALUES ($1, '')", january-1)
	require.ErrorContains(t, err, "no partition")
}
