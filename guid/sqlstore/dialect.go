package sqlstore

import (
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

// Schema returns the statements that create the store's tables, for those who run their own
// migrations. Once the tables exist, the store needs only SELECT, INSERT and UPDATE on them.
func (d Dialect) Schema() string {
	if dialects[d] == nil {
		return ""
	}
	return strings.Join(dialects[d].schema(), ";\n\n") + ";\n"
}

// A dialect is all that differs between databases.
type dialect struct {
	name, text, integer, table string // for the schema: three types, and the tables' options
	insert                     string // makes "INTO ..." an insert that skips a row whose key exists

	// status selects the time in Unix milliseconds, and whether the session is read-only, and whether
	// it commits each statement.
	status string
	// half selects a number whose parity should differ on a promoted replica. It is "" if there are none.
	half string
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
		name: "TEXT", text: "TEXT", integer: "BIGINT", insert: "INSERT %s ON CONFLICT DO NOTHING",
		status: "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint, current_setting('transaction_read_only') = 'on', true",
		half:   "SELECT ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::bigint", // the timeline
		durable: " RETURNING CASE WHEN current_setting('synchronous_commit') IN ('off', 'local') " +
			"THEN set_config('synchronous_commit', 'on', true) END",
		numbered: true, parallel: 4,
		noTable: regexp.MustCompile(`^42P01$`),
		busy:    regexp.MustCompile(`^(53300|40001|40P01)$`), // too many connections, serialization, deadlock
	},
	MySQL: {
		// A binary name, because the usual collations ignore case and trailing spaces.
		name: "VARBINARY(255)", text: "VARBINARY(255)", integer: "BIGINT", table: " ENGINE = InnoDB", insert: "INSERT IGNORE %s",
		status: "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000, " +
			"concat(@@read_only) NOT IN ('0', 'OFF') OR @@innodb_read_only, @@autocommit + 0", // a word from MariaDB 12 on
		half:     "SELECT @@server_id",
		parallel: 4,
		noTable:  regexp.MustCompile(`^Error 1146\b`),
		busy:     regexp.MustCompile(`^Error (1040|1203|1226|1213)\b`), // three limits on connections; deadlock
	},
	SQLite: {
		name: "TEXT", text: "TEXT", integer: "INTEGER", table: " STRICT", insert: "INSERT %s ON CONFLICT DO NOTHING",
		status: "SELECT CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER), 0, 1",
		pragma: true, parallel: 1,
		noTable: regexp.MustCompile(`no such table`),
		busy:    regexp.MustCompile(`database (table |schema )?is locked`),
	},
}

func (d *dialect) schema() []string {
	types := strings.NewReplacer("<name>", d.name, "<text>", d.text, "<integer>", d.integer)
	return []string{
		types.Replace(`CREATE TABLE IF NOT EXISTS snowguid_stores (
  name <name> NOT NULL PRIMARY KEY,
  format <integer> NOT NULL,
  layout <text> NOT NULL
)`) + d.table,
		types.Replace(`CREATE TABLE IF NOT EXISTS snowguid_workers (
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

// bind gives a statement the dialect's placeholders.
func (d *dialect) bind(statement string) string {
	if !d.numbered {
		return statement
	}
	parts := strings.Split(statement, "?")
	for i := range len(parts) - 1 {
		parts[i] += "$" + strconv.Itoa(i+1)
	}
	return strings.Join(parts, "")
}

func (d *dialect) insertion(into string) string { return fmt.Sprintf(d.insert, into) }

// noTimeline matches a PostgreSQL that keeps its timeline to itself, as some hosted kinds do. Any
// other failure must not be taken for half 0.
var noTimeline = regexp.MustCompile(`^(0A000|42501|42883|55000)$`)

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
