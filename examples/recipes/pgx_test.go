package recipes

import (
	"context"
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func acquireFromPool(ctx context.Context, pool *pgxpool.Pool) (*guid.GUID, error) {
	db := stdlib.OpenDBFromPool(pool) // from github.com/jackc/pgx/v5/stdlib
	store, err := sqlstore.New(db, sqlstore.Postgres, "messages")
	if err != nil {
		return nil, err
	}
	return guid.Acquire(ctx, store)
}

func TestGeneratorsBorrowAPoolsConnectionAndGiveItBack(t *testing.T) {
	ctx := t.Context()
	pool, err := pgxpool.New(ctx, sqltest.Postgres(t, "fsync=off").DSN()+"&pool_max_conns=1")
	require.NoError(t, err)
	defer pool.Close()
	held := func() (n int) {
		require.NoError(t, pool.QueryRow(ctx, "SELECT count(*) FROM snowguid_workers WHERE name = 'messages' AND token <> ''").Scan(&n))
		return n
	}

	first, err := acquireFromPool(ctx, pool)
	require.NoError(t, err)
	second, err := acquireFromPool(ctx, pool)
	require.NoError(t, err)
	assert.NotEqual(t, first.Worker(), second.Worker())
	assert.Equal(t, 2, held())
	id, err := first.Next(ctx)
	require.NoError(t, err)
	var stored guid.ID
	require.NoError(t, pool.QueryRow(ctx, "SELECT $1::bigint", id).Scan(&stored))
	assert.Equal(t, id, stored)

	require.NoError(t, errors.Join(first.Close(), second.Close()))
	assert.Zero(t, held())
}

func openPool(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.AfterConnect = func(_ context.Context, conn *pgx.Conn) error {
		conn.TypeMap().RegisterDefaultPgType([]guid.ID{}, "_int8")
		return nil
	}
	return pgxpool.NewWithConfig(ctx, config)
}

func TestPgxTakesASliceOfIDsInEveryMode(t *testing.T) {
	s := sqltest.Postgres(t, "fsync=off")
	s.Exec("CREATE TABLE messages AS SELECT unnest('{1, 9007199254740992, 9007199254740993, 9223372036854775807}'::bigint[]) AS id")
	const query = "SELECT array_agg(id ORDER BY id) FROM messages WHERE id = ANY($1)"
	ids := []guid.ID{1, 1<<53 + 1, 1<<63 - 1}

	for mode, needsRecipe := range map[string]bool{
		"cache_statement": false, "cache_describe": false, "describe_exec": false, "exec": true, "simple_protocol": true,
	} {
		t.Run(mode, func(t *testing.T) {
			ctx, url := t.Context(), s.DSN()+"&default_query_exec_mode="+mode
			plain, err := pgxpool.New(ctx, url)
			require.NoError(t, err)
			defer plain.Close()
			if _, err := plain.Exec(ctx, query, ids); needsRecipe {
				require.ErrorContains(t, err, "cannot find encode plan")
			} else {
				require.NoError(t, err)
			}
			var id guid.ID
			var null *guid.ID
			require.NoError(t, plain.QueryRow(ctx, "SELECT id, $2::bigint FROM messages WHERE id = $1", ids[1], null).Scan(&id, &null))
			assert.Equal(t, ids[1], id)
			assert.Nil(t, null)

			pool, err := openPool(ctx, url)
			require.NoError(t, err)
			defer pool.Close()
			var got []guid.ID
			require.NoError(t, pool.QueryRow(ctx, query, ids).Scan(&got))
			assert.Equal(t, ids, got)
			require.NoError(t, pool.QueryRow(ctx, query, []guid.ID{}).Scan(&got))
			assert.Empty(t, got)
		})
	}
}
