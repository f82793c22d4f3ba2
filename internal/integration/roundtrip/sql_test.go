package roundtrip

import (
	"database/sql"
	"testing"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func TestPostgres(t *testing.T) {
	t.Parallel()
	s := sqltest.Postgres(t)
	for name, db := range map[string]*sql.DB{
		"pgx":        s.DB,
		"pgx exec":   s.Open("pgx", s.DSN()+"&default_query_exec_mode=exec"),
		"pgx simple": s.Open("pgx", s.DSN()+"&default_query_exec_mode=simple_protocol"),
		"pq":         s.Open("postgres", s.DSN()),
	} {
		t.Run(name, func(t *testing.T) { throughSQL(t, db, "$1", "$2") })
	}
}

func TestMariaDB(t *testing.T) {
	t.Parallel()
	s := sqltest.MySQL(t)
	t.Run("prepared", func(t *testing.T) { throughSQL(t, s.DB, "?", "?") })
	t.Run("interpolated", func(t *testing.T) { throughSQL(t, s.Open("mysql", s.DSN()+"&interpolateParams=true"), "?", "?") })
}

func TestSQLite(t *testing.T) {
	throughSQL(t, sqltest.SQLite(t).DB, "?", "?")
}

// throughSQL takes the driver's first two placeholders.
func throughSQL(t *testing.T, db *sql.DB, first, second string) {
	exec := func(statement string, args ...any) {
		_, err := db.Exec(statement, args...)
		require.NoError(t, err, statement)
	}
	exec("DROP TABLE IF EXISTS messages")
	exec("CREATE TABLE messages (id BIGINT PRIMARY KEY, reply_to BIGINT)")
	insert := "INSERT INTO messages VALUES (" + first + ", " + second + ")"

	for _, id := range ids {
		exec(insert, id, &id)
		var got guid.ID
		var replyTo *guid.ID
		var number int64
		require.NoError(t, db.QueryRow("SELECT id, reply_to, id FROM messages WHERE id = "+first, id).Scan(&got, &replyTo, &number))
		assert.Equal(t, id, got)
		assert.Equal(t, &id, replyTo)
		assert.Equal(t, int64(id), number)

		// With no argument, a driver may use another protocol.
		require.NoError(t, db.QueryRow("SELECT max(id) FROM messages").Scan(&got))
		assert.Equal(t, id, got)
	}

	exec(insert, guid.ID(0), (*guid.ID)(nil))
	const null = "SELECT reply_to FROM messages WHERE id = 0 AND reply_to IS NULL"
	replyTo := new(tweet)
	require.NoError(t, db.QueryRow(null).Scan(&replyTo))
	assert.Nil(t, replyTo)
	require.ErrorIs(t, db.QueryRow(null).Scan(new(guid.ID)), guid.ErrInvalidID)

	require.ErrorIs(t, db.QueryRow("SELECT -1").Scan(new(guid.ID)), guid.ErrInvalidID)
	_, err := db.Exec(insert, guid.ID(-1), nil)
	require.ErrorIs(t, err, guid.ErrInvalidID)
}
