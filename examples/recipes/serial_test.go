package recipes

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/guidtest"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func queryText(t *testing.T, s *sqltest.Server, query string) (result string) {
	require.NoError(t, s.DB.QueryRow(query).Scan(&result))
	return result
}

// addOrder stores an order under a new ID, with an item, and checks that the foreign key is enforced.
func addOrder(t *testing.T, s *sqltest.Server) guid.ID {
	id, err := guidtest.New(t).Next(t.Context())
	require.NoError(t, err)
	_, err = s.DB.Exec("INSERT INTO order_items (order_id) VALUES (" + id.String() + ")")
	require.ErrorContains(t, err, "foreign key")
	s.Exec("INSERT INTO orders (id) VALUES (" + id.String() + ")")
	s.Exec("INSERT INTO order_items (order_id) VALUES (" + id.String() + ")")
	return id
}

func TestSerialAndIdentityColumnsMoveWhileOldWritersRun(t *testing.T) {
	s := sqltest.Postgres(t, "fsync=off")
	steps := pageBlocks(t, "migrating.md", "From a serial or identity column", "sql", 4)
	widen, allowIDs, endSerial, endIdentity := steps[0], steps[1], steps[2], steps[3]
	const oldWriter = "WITH o AS (INSERT INTO orders DEFAULT VALUES RETURNING id) INSERT INTO order_items SELECT id FROM o"

	for _, c := range []struct{ column, before, after string }{
		{"serial", widen, endSerial},
		{"integer GENERATED ALWAYS AS IDENTITY", widen + allowIDs, endIdentity},
	} {
		s.Exec("CREATE TABLE orders (id " + c.column + " PRIMARY KEY); CREATE TABLE order_items (order_id integer REFERENCES orders)")
		s.Exec(oldWriter)
		s.Exec(c.before)
		id := addOrder(t, s)
		s.Exec(oldWriter)
		s.Exec(c.after)
		_, err := s.DB.Exec(oldWriter)
		require.ErrorContains(t, err, "not-null", c.column)
		assert.Equal(t, "1 2 "+id.String(), queryText(t, s, "SELECT string_agg(id::text, ' ' ORDER BY id) FROM orders JOIN order_items ON order_id = id"))
		s.Exec("DROP TABLE orders, order_items")
	}
}

func TestAutoIncrementColumnMoves(t *testing.T) {
	s := sqltest.MySQL(t)
	s.Exec("CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY)")
	s.Exec("CREATE TABLE order_items (order_id INT NOT NULL, CONSTRAINT order_items_order FOREIGN KEY (order_id) REFERENCES orders (id))")
	s.Exec("INSERT INTO orders VALUES ()")
	s.Exec("INSERT INTO order_items VALUES (1)")
	for statement := range strings.Lines(pageBlock(t, "migrating.md", "From an AUTO_INCREMENT column", "sql")) {
		s.Exec(statement)
	}
	id := addOrder(t, s)
	_, err := s.DB.Exec("INSERT INTO orders VALUES ()")
	require.ErrorContains(t, err, "doesn't have a default value")
	assert.Equal(t, "1,"+id.String(), queryText(t, s, "SELECT group_concat(id ORDER BY id) FROM orders JOIN order_items ON order_id = id"))

	// Why old and new writers must not overlap: the counter would go on from the generator's last ID.
	s.Exec("CREATE TABLE mixed (id BIGINT AUTO_INCREMENT PRIMARY KEY)")
	s.Exec("INSERT INTO mixed VALUES (" + id.String() + ")")
	s.Exec("INSERT INTO mixed VALUES ()")
	assert.Equal(t, (id + 1).String(), queryText(t, s, "SELECT max(id) FROM mixed"))
}

func TestRenumberedRowsKeepTheirChildren(t *testing.T) {
	s := sqltest.Postgres(t, "fsync=off")
	s.Exec(`CREATE TABLE orders (old_id serial PRIMARY KEY, created_at timestamptz NOT NULL DEFAULT now());
		CREATE TABLE order_items (order_id integer NOT NULL REFERENCES orders, was integer);
		INSERT INTO orders (created_at) SELECT '2021-01-01Z'::timestamptz - n * interval '1 h' FROM generate_series(1, 50) n;
		INSERT INTO order_items SELECT old_id, old_id FROM orders, generate_series(1, 2)`)
	for statement := range strings.Lines(block(t, "Backfilling a table", "sql")) {
		s.Exec(statement)
	}
	conn, err := pgx.Connect(t.Context(), s.DSN())
	require.NoError(t, err)
	defer func() { require.NoError(t, conn.Close(t.Context())) }()
	require.NoError(t, backfill(t.Context(), conn))

	s.Exec(pageBlock(t, "migrating.md", "Giving old rows new IDs", "sql"))
	assert.Equal(t, "100", queryText(t, s, "SELECT count(*) FROM order_items JOIN orders ON id = order_id AND old_id = was"))
	assert.Equal(t, "PRIMARY KEY (id)", queryText(t, s, "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'orders_pkey'"))
	addOrder(t, s)
}
