package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid/sqlstore"
)

// inSchemas gives each check two empty schemas, acme and globex.
func (d database) inSchemas(t *testing.T, checks ...check) {
	for _, c := range checks {
		for _, tenant := range []string{"acme", "globex"} {
			d.Exec("DROP SCHEMA IF EXISTS " + tenant + map[sqlstore.Dialect]string{sqlstore.Postgres: " CASCADE"}[d.dialect])
			d.Exec("CREATE SCHEMA " + tenant)
		}
		d.run(t, c)
	}
}

func TestTenants(t *testing.T) {
	on(t, servers, func(t *testing.T, d database) {
		d.inSchemas(t,
			check{"SessionsMakeNoCopy", sessionsMakeNoCopy},
			check{"StoreStaysWhereItWasFound", storeStaysWhereItWasFound},
			check{"SchemaNameStaysText", schemaNameStaysText},
			check{"EverySessionHasSwitched", everySessionHasSwitched},
			check{"BusyPoolPassesOverATenantsCopy", busyPoolPassesOverACopy},
		)
		if d.dialect == sqlstore.MySQL {
			return
		}
		d.inSchemas(t,
			check{"PathOfTheDSNOrRoleIsMeant", chosenPathIsMeant},
			check{"TablesThatExistAreFound", tablesThatExistAreFound},
			check{"CopiesAreADoubt", copiesAreADoubt},
			check{"CopyMadeDuringARestoreIsADoubt", copyMadeDuringARestoreIsADoubt},
			check{"NameLaterOnThePathIsFound", nameLaterOnThePathIsFound},
			check{"TenantsRoleMakesNoCopy", tenantsRoleMakesNoCopy},
			check{"UnreadableTablesAreADoubt", unreadableTablesAreADoubt},
		)
	})
}

// Here a SET stays with the server's session, and so reaches any client.
func TestTenantsBehindPgBouncer(t *testing.T) {
	on(t, all[4:6], func(t *testing.T, d database) {
		d.inSchemas(t, check{"SessionsMakeNoCopy", func(t *testing.T, d database) {
			_ = d.refuses(t, d.tenant(t, "acme"), "say with WithSchema")
			two, home := sqlstore.WithWorkers(0, 1), sqlstore.WithSchema("public")
			assert.NotEqual(t, workerOf(claim(t, d.tenant(t, "acme", two, home))), workerOf(claim(t, d.tenant(t, "globex, public", two))))
			assert.Equal(t, []string{"home"}, d.copies(t))
		}})
	})
}

// With track_extra_parameters = search_path, PgBouncer applies the DSN's path by SET.
func TestPooledAndDirectClientsOfOneDSNMakeOneStore(t *testing.T) {
	on(t, []target{pgx, pq}, func(t *testing.T, d database) {
		for _, c := range []struct {
			name, path string
			tables     []string // the schemas in which a migration has made them
			store      string   // the schema that has the store already
			refusal    string   // for a pooled client that comes first
		}{
			{name: "NoTables", path: "acme", refusal: "say with WithSchema$"},
			{name: "NoTablesAndALongPath", path: "acme,public", refusal: "say with WithSchema$"},
			{name: "TablesOffThePath", path: "acme", tables: []string{"public"}, refusal: "say with WithSchema$"},
			{name: "TablesOnAndOffThePath", path: "acme", tables: []string{"acme", "public"}, refusal: "say with WithSchema$"},
			{name: "StoreOffThePath", path: "acme", store: "public", refusal: `say with WithSchema \(the store is now in \["public"\]\)`},
			{name: "TablesOnThePath", path: "acme", tables: []string{"acme"}},
			{name: "StoreOnThePath", path: "acme", store: "acme"},
			{name: "StoreLaterOnThePath", path: "acme,public", store: "public"},
			{name: "PathToTheDefaultSchema", path: "public"},
		} {
			d.inSchemas(t, check{c.name, func(t *testing.T, d database) {
				for _, schema := range c.tables {
					_, err := d.enter(t, d.open(t, d.dsn), schema).Exec(d.dialect.Schema())
					require.NoError(t, err)
				}
				if c.store != "" {
					use(t, d.store(t, sqlstore.WithSchema(c.store)))
				}
				two := sqlstore.WithWorkers(0, 1)
				pooled, direct := d.switchedTo(t, c.path, two), d.storeAt(t, d.dsn+"&search_path="+url.QueryEscape(c.path), two)
				if c.refusal == "" {
					assert.NotEqual(t, workerOf(claim(t, pooled)), workerOf(claim(t, direct)))
					return
				}
				before := d.copies(t)
				_ = d.refuses(t, pooled, c.refusal)
				assert.Equal(t, before, d.copies(t))
				worker := workerOf(claim(t, direct))
				if c.store == "" {
					assert.NotEqual(t, worker, workerOf(claim(t, pooled)), "it joins the store of the direct client")
				} else {
					_ = d.refuses(t, pooled, "say which with WithSchema")
				}
			}})
		}
	})
}

// A switcher is a connector that runs a statement on each new connection.
type switcher struct {
	route
	statement string
}

func (s *switcher) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := s.route.Connect(ctx)
	if err == nil {
		_, err = conn.(driver.ExecerContext).ExecContext(ctx, s.statement, nil)
	}
	return conn, err
}

// switchedTo returns the store on a pool whose every session has entered a schema.
func (d database) switchedTo(t *testing.T, schema string, opts ...sqlstore.Option) *sqlstore.Store {
	db := sql.OpenDB(&switcher{route{d.DB.Driver(), []string{d.dsn}}, d.entering(schema)})
	t.Cleanup(func() { _ = db.Close() })
	return d.named(t, db, "messages", opts...)
}

func (d database) entering(schema string) string {
	return map[sqlstore.Dialect]string{sqlstore.Postgres: "SET search_path = ", sqlstore.MySQL: "USE "}[d.dialect] + schema
}

func (d database) enter(t *testing.T, db *sql.DB, schema string) *sql.DB {
	_, err := db.Exec(d.entering(schema))
	require.NoError(t, err)
	return db
}

// tenant returns the store on a pool whose session has entered a schema.
func (d database) tenant(t *testing.T, schema string, opts ...sqlstore.Option) *sqlstore.Store {
	return d.named(t, d.enter(t, d.open(t, d.dsn), schema), "messages", opts...)
}

// copies returns the schemas that have the tables, with "home" for the default one.
func (d database) copies(t *testing.T) (schemas []string) {
	rows, err := d.DB.Query("SELECT CASE WHEN table_schema IN ('public', 'test') THEN 'home' ELSE table_schema END " +
		"FROM information_schema.tables WHERE table_name = 'snowguid_workers' ORDER BY 1")
	require.NoError(t, err)
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		schemas = append(schemas, "")
		require.NoError(t, rows.Scan(&schemas[len(schemas)-1]))
	}
	require.NoError(t, rows.Err())
	return schemas
}

func sessionsMakeNoCopy(t *testing.T, d database) {
	two := sqlstore.WithWorkers(0, 1)
	assert.NotEqual(t, workerOf(claim(t, d.tenant(t, "acme", two))), workerOf(claim(t, d.tenant(t, "globex", two))))
	assert.Equal(t, []string{"home"}, d.copies(t))
}

func storeStaysWhereItWasFound(t *testing.T, d database) {
	db := d.open(t, d.dsn)
	store := d.named(t, db, "messages")
	lease := claim(t, store)
	use(t, d.store(t, sqlstore.WithSchema("acme")))
	d.enter(t, db, "acme")
	require.NoError(t, renew(t, lease))
	claim(t, store)
	assert.Len(t, list(t, store), 2)
	assert.Len(t, list(t, d.store(t, sqlstore.WithSchema("acme"))), 1)
}

func schemaNameStaysText(t *testing.T, d database) {
	const name = "It's \"a\" `b` ? $1 <schema>"
	quoted, drop := `"It's ""a"" `+"`b`"+` ? $1 <schema>"`, " CASCADE"
	if d.dialect == sqlstore.MySQL {
		quoted, drop = "`It's \"a\" ``b`` ? $1 <schema>`", ""
	}
	d.Exec("CREATE SCHEMA " + quoted)
	defer d.Exec("DROP SCHEMA " + quoted + drop)
	use(t, d.store(t, sqlstore.WithSchema(name)))
	assert.Equal(t, []string{name}, d.copies(t))
}

func everySessionHasSwitched(t *testing.T, d database) {
	_ = d.refuses(t, d.switchedTo(t, "acme"), "in doubt where the tables belong; say with WithSchema")
	assert.Empty(t, d.copies(t))
	use(t, d.switchedTo(t, "acme", sqlstore.WithSchema("acme")))
	use(t, d.switchedTo(t, "acme"))
	assert.Equal(t, []string{"acme"}, d.copies(t))
	_ = d.refuses(t, d.switchedTo(t, "globex"), `the store is now in \["acme"\]`)
	use(t, d.store(t, d.home()))
	_ = d.refuses(t, d.switchedTo(t, "acme"), "with WithSchema")
}

// home names the schema that a session begins in.
func (d database) home() sqlstore.Option {
	return sqlstore.WithSchema(map[sqlstore.Dialect]string{sqlstore.Postgres: "public", sqlstore.MySQL: "test"}[d.dialect])
}

func busyPoolPassesOverACopy(t *testing.T, d database) {
	use(t, d.store(t, sqlstore.WithSchema("acme")))
	if d.dialect == sqlstore.Postgres { // under the default path, the copy would be the store
		d.dsn += "&search_path=public"
	}
	db := d.open(t, d.dsn)
	db.SetMaxOpenConns(1)
	conn, err := d.enter(t, db, "acme").Conn(t.Context())
	require.NoError(t, err)
	time.AfterFunc(200*ms, func() { _ = conn.Close() })
	claim(t, d.named(t, db, "messages"))
	assert.Len(t, list(t, d.store(t)), 1)
}

func unreadableTablesAreADoubt(t *testing.T, d database) {
	use(t, d.store(t, sqlstore.WithSchema("acme")))
	user, dsn := d.user()
	d.Exec("GRANT ALL ON SCHEMA public TO " + user)
	_ = d.refuses(t, d.storeAt(t, dsn), `\["acme"\]; say which with WithSchema`)
	assert.Equal(t, []string{"acme"}, d.copies(t))
}

func chosenPathIsMeant(t *testing.T, d database) {
	use(t, d.store(t))
	use(t, d.named(t, d.enter(t, d.open(t, d.dsn+"&search_path=acme"), "globex"), "messages"))
	assert.Equal(t, []string{"acme", "home"}, d.copies(t))

	user, dsn := d.user()
	d.Exec("GRANT ALL ON SCHEMA globex TO " + user)
	d.Exec("ALTER ROLE " + user + " SET search_path = missing, globex")
	use(t, d.storeAt(t, dsn))
	assert.Equal(t, []string{"acme", "globex", "home"}, d.copies(t))
	_ = d.refuses(t, d.storeAt(t, d.dsn+"&search_path=missing"), "no schema of the search_path exists")
}

func tablesThatExistAreFound(t *testing.T, d database) {
	_, err := d.enter(t, d.open(t, d.dsn), "acme").Exec(d.dialect.Schema())
	require.NoError(t, err)
	claim(t, d.tenant(t, "globex"))
	assert.Equal(t, []string{"acme"}, d.copies(t))

	use(t, d.named(t, d.open(t, d.dsn), "another name", sqlstore.WithSchema("public")))
	assert.Len(t, list(t, d.store(t)), 1, "the name is in acme, though the default schema has tables too")
}

func copiesAreADoubt(t *testing.T, d database) {
	for _, schema := range []string{"acme", "globex"} {
		use(t, d.store(t, sqlstore.WithSchema(schema)))
	}
	_ = d.refuses(t, d.store(t), `any of the schemas \["acme" "globex"\]; say which with WithSchema`)
	_ = d.refuses(t, d.tenant(t, "acme"), "say which with WithSchema")
	d.dsn += "&search_path=acme"
	_ = d.refuses(t, d.switchedTo(t, "globex"), "say with WithSchema")
	use(t, d.store(t))
	use(t, d.tenant(t, "globex", sqlstore.WithSchema("acme")))
}

// Moving the tables aside and back stands for a restore, which drops them and makes them again.
func copyMadeDuringARestoreIsADoubt(t *testing.T, d database) {
	use(t, d.store(t))
	d.dsn += "&search_path=acme,public"
	running := d.store(t)
	lease := claim(t, running)
	d.Exec("ALTER TABLE snowguid_stores SET SCHEMA globex; ALTER TABLE snowguid_workers SET SCHEMA globex")
	use(t, d.store(t))
	d.Exec("ALTER TABLE globex.snowguid_stores SET SCHEMA public; ALTER TABLE globex.snowguid_workers SET SCHEMA public")
	require.Equal(t, []string{"acme", "home"}, d.copies(t))

	_ = d.refuses(t, d.store(t), `\["acme" "public"\]; say which with WithSchema`)
	require.NoError(t, renew(t, lease))
	assert.NotEqual(t, workerOf(lease), workerOf(claim(t, d.store(t, d.home()))))
	use(t, d.named(t, d.open(t, d.dsn), "another name"))
}

func nameLaterOnThePathIsFound(t *testing.T, d database) {
	two := sqlstore.WithWorkers(0, 1)
	first := workerOf(claim(t, d.store(t, two)))
	use(t, d.named(t, d.open(t, d.dsn), "another name", sqlstore.WithSchema("acme")))
	const path = "&search_path=acme,public"
	assert.NotEqual(t, first, workerOf(claim(t, d.storeAt(t, d.dsn+path, two))))
	assert.Empty(t, list(t, d.store(t, sqlstore.WithSchema("acme"))))

	user, dsn := d.user()
	d.Exec("GRANT ALL ON SCHEMA acme TO " + user + "; GRANT ALL ON ALL TABLES IN SCHEMA acme TO " + user)
	d.Exec("GRANT USAGE ON SCHEMA public TO " + user + "; REVOKE ALL ON snowguid_stores FROM " + user)
	_ = d.refuses(t, d.storeAt(t, dsn+path), `\["acme" "public"\]; say which with WithSchema`)
}

// The default search_path begins with a schema that has the name of the current role.
func tenantsRoleMakesNoCopy(t *testing.T, d database) {
	d.Exec("CREATE ROLE acme SUPERUSER")
	db := d.open(t, d.dsn)
	_, err := db.Exec("SET ROLE acme")
	require.NoError(t, err)
	use(t, d.named(t, db, "messages"))
	assert.Equal(t, []string{"home"}, d.copies(t))
	var role string
	require.NoError(t, db.QueryRow("SELECT current_user").Scan(&role))
	assert.Equal(t, "acme", role, "the session keeps its own settings")
}
