package recipes

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/sqltest"
)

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
