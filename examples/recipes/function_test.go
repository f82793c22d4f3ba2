package recipes

import (
	"context"
	"database/sql"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func createFunction(ctx context.Context, store guid.ManagedStore, db *sql.DB) error {
	if err := store.Reserve(ctx, guid.Standard(), 1000, "snowguid_next()"); err != nil {
		return err
	}
	text, err := sqlstore.PostgresFunction(guid.Standard(), 1000)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, text)
	return err
}

func TestPlainSQL(t *testing.T) {
	s := sqltest.Postgres(t)
	store, err := sqlstore.New(s.DB, sqlstore.Postgres, "messages")
	require.NoError(t, err)
	for range 2 {
		require.NoError(t, createFunction(t.Context(), store, s.DB))
	}
	s.Exec(pageBlock(t, "plain-sql.md", "Setting up", "sql"))
	var id guid.ID
	require.NoError(t, s.DB.QueryRow("INSERT INTO messages (body) VALUES ('hello') RETURNING id").Scan(&id))
	parts, err := guid.Standard().Decode(id)
	require.NoError(t, err)
	assert.EqualValues(t, 1000, parts.Worker)
}
