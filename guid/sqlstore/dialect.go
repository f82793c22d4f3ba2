package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Dialect is a kind of database.
type Dialect int

// The dialects.
const (
	Postgres Dialect = iota + 1 // with pgx or lib/pq
	MySQL                       // and MariaDB
	SQLite                      // 3.37 or later
)

// Schema returns an SQL script that creates the store's tables, to save as a migration file. Once the
// tables exist, the store needs only SELECT, INSERT and UPDATE on them.
//
// The script has two statements, and MySQL runs only one in each Exec unless the DSN has
// multiStatements=true. To create the tables from Go, use [Dialect.Statements].
func (d Dialect) Schema() string {
	if dialects[d] == nil {
		return ""
	}
	return strings.Join(d.Statements(), ";\n\n") + ";\n"
}

// Statements returns the statements of [Dialect.Schema], each for an Exec of its own. They are safe
// to run again.
func (d Dialect) Statements() []string {
	if dialects[d] == nil {
		return nil
	}
	statements := dialects[d].creation()
	for i, statement := range statements {
		statements[i] = dialects[d].bind(statement, "")
	}
	return statements
}

// A dialect is all that differs between databases.
type dialect struct {
	constant                   string // the name of its Dialect
	name, text, integer, table string // for the schema: three types, and the tables' options
	insert                     string // makes "INTO ..." and a key an insert that skips a row whose key exists
	quote                      string // goes around a schema's name

	// status selects the time in Unix milliseconds, and whether the session is read-only, and whether
	// it commits each statement.
	status string
	// catalog selects how many of the two tables have a primary key, and the first part of their
	// identity. Each placeholder is the schema.
	catalog string
	// lineage selects the other parts. Each has a list of queries, since a server may withhold some.
	lineage [][]string
	// find returns the schema that a store's tables are in, or are to be made in.
	find func(ctx context.Context, s *session, store string) (string, error)
	// durable ends each write, so that it is synced whatever the session's settings.
	durable string
	// pragma is set if that takes a statement before the write instead.
	pragma   bool
	numbered bool // placeholders are $1, $2 and so on
	parallel int  // claims in flight

	// These match an error's SQLSTATE, or its text where drivers have no common way to give a code.
	noTable *regexp.Regexp
	busy    *regexp.Regexp // the statement had no effect, and may work in a moment
}

var dialects = map[Dialect]*dialect{
	Postgres: {
		constant: "Postgres",
		name:     "TEXT", text: "TEXT", integer: "BIGINT", insert: "INSERT %s ON CONFLICT (%s) DO NOTHING",
		quote: `"`, find: findInSearchPath,
		status: "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint, current_setting('transaction_read_only') = 'on', true",
		// A restore and a TRUNCATE change the file node. A database made from a template keeps it.
		catalog: "SELECT count(*), concat_ws(' ', (SELECT oid FROM pg_database WHERE datname = current_database()), " +
			"max(relfilenode::bigint) FILTER (WHERE relname = 'snowguid_workers')) " +
			"FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_index ON indrelid = c.oid AND indisprimary " +
			"WHERE nspname = ? AND relname IN ('snowguid_stores', 'snowguid_workers')",
		lineage: postgresLineage,
		durable: " RETURNING CASE WHEN current_setting('synchronous_commit') IN ('off', 'local') " +
			"THEN set_config('synchronous_commit', 'on', true) END",
		numbered: true, parallel: 4,
		noTable: regexp.MustCompile(`^42P01$`),
		busy:    regexp.MustCompile(`^(53300|40001|40P01)$`), // too many connections, serialization, deadlock
	},
	MySQL: {
		constant: "MySQL",
		// A binary name, because the usual collations ignore case and trailing spaces.
		name: "VARBINARY(255)", text: "VARBINARY(255)", integer: "BIGINT", table: " ENGINE = InnoDB", insert: "INSERT IGNORE %[1]s",
		quote: "`", find: findInDatabase,
		status: "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000, " +
			"concat(@@read_only) NOT IN ('0', 'OFF') OR @@innodb_read_only, @@autocommit + 0", // a word from MariaDB 12 on
		// MariaDB has no server_uuid, and skips the comment.
		catalog: "SELECT (SELECT count(DISTINCT table_name) FROM information_schema.statistics " +
			"WHERE table_schema = ? AND table_name IN ('snowguid_stores', 'snowguid_workers') AND index_name = 'PRIMARY'), " +
			"concat_ws(' ', @@server_id /*!50700 , @@server_uuid */, (SELECT unix_timestamp(create_time) FROM information_schema.tables " +
			"WHERE table_schema = ? AND table_name = 'snowguid_workers'))",
		parallel: 4,
		noTable:  regexp.MustCompile(`^Error 1146\b`),
		// Three limits on connections; deadlock; a conflict in Group Replication, and in MariaDB's snapshot isolation.
		busy: regexp.MustCompile(`^Error (1040|1203|1226|1213|3101|1020)\b`),
	},
	SQLite: {
		constant: "SQLite",
		name:     "TEXT", text: "TEXT", integer: "INTEGER", table: " STRICT", insert: "INSERT %s ON CONFLICT (%s) DO NOTHING",
		quote: `"`, find: func(context.Context, *session, string) (string, error) { return "main", nil },
		status: "SELECT CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER), 0, 1",
		catalog: "SELECT (SELECT count(*) FROM pragma_table_info('snowguid_stores', ?) WHERE pk = 1) + " +
			"(SELECT count(*) FROM pragma_table_info('snowguid_workers', ?) WHERE pk = 1), ''",
		pragma: true, parallel: 1,
		noTable: regexp.MustCompile(`no such table`),
		busy:    regexp.MustCompile(`database (table |schema )?is locked`),
	},
}

func (d *dialect) creation() []string {
	types := strings.NewReplacer("<name>", d.name, "<text>", d.text, "<integer>", d.integer)
	return []string{
		types.Replace(`CREATE TABLE IF NOT EXISTS <schema>snowguid_stores (
  name <name> NOT NULL PRIMARY KEY,
  format <integer> NOT NULL,
  layout <text> NOT NULL
)`) + d.table,
		types.Replace(`CREATE TABLE IF NOT EXISTS <schema>snowguid_workers (
  name <name> NOT NULL,
  worker <integer> NOT NULL,
  mark_ms <integer> NOT NULL,
  floor_ms <integer> NOT NULL,
  token <text> NOT NULL,
  holder <text> NOT NULL,
  reach_ms <integer> NOT NULL,
  PRIMARY KEY (name, worker)
)`) + d.table,
	}
}

// bind gives a statement the dialect's placeholders, and puts schema, if any, in the place of <schema>.
func (d *dialect) bind(statement, schema string) string {
	if d.numbered {
		parts := strings.Split(statement, "?")
		for i := range len(parts) - 1 {
			parts[i] += "$" + strconv.Itoa(i+1)
		}
		statement = strings.Join(parts, "")
	}
	if schema != "" {
		schema = d.quote + strings.ReplaceAll(schema, d.quote, d.quote+d.quote) + d.quote + "."
	}
	return strings.ReplaceAll(statement, "<schema>", schema)
}

// insertStore takes the name, format and layout.
func (d *dialect) insertStore() string {
	return fmt.Sprintf(d.insert, "INTO <schema>snowguid_stores (name, format, layout) VALUES (?, ?, ?)", "name")
}

// insertWorker takes the mark, floor, token, holder and reach, and then the name and worker.
func (d *dialect) insertWorker() string {
	return fmt.Sprintf(d.insert, "INTO <schema>snowguid_workers (mark_ms, floor_ms, token, holder, reach_ms, name, worker) "+
		"VALUES (?, ?, ?, ?, ?, ?, ?)", "name, worker")
}

// A stateError is one from a PostgreSQL server, through either driver.
type stateError interface {
	error
	SQLState() string
}

func matches(err error, kind *regexp.Regexp) bool {
	if coded, ok := errors.AsType[stateError](err); ok {
		return kind.MatchString(coded.SQLState())
	}
	return err != nil && kind.MatchString(err.Error())
}
