package recipes

import (
	"context"
	"database/sql"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func firstExample(ctx context.Context, db *sql.DB, use func(guid.ID, error)) error {
	store, err := sqlstore.New(db, sqlstore.Postgres, "messages") // your *sql.DB; or MySQL, or SQLite
	if err != nil {
		return err
	}
	g, err := guid.Acquire(ctx, store) // once in each process, on any number of hosts
	if err != nil {
		return err
	}
	defer g.Close()

	id, err := g.Next(ctx) // from any goroutine, with no I/O
	use(id, err)
	return nil
}

func TestFirstExampleIsSafeToRunTwiceAtOnce(t *testing.T) {
	db := sqltest.Postgres(t).DB
	workers := map[int64]bool{}
	note := func(id guid.ID, err error) {
		require.NoError(t, err)
		parts, err := guid.Standard().Decode(id)
		require.NoError(t, err)
		workers[parts.Worker] = true
	}
	require.NoError(t, firstExample(t.Context(), db, func(id guid.ID, err error) {
		note(id, err)
		require.NoError(t, firstExample(t.Context(), db, note))
	}))
	assert.Len(t, workers, 2)
}
