package sqlstore

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// An application that serves tenants may point each pooled session at a tenant's schema. A store that
// went along would have a copy in each, and every copy would hand out the same workers. So where
// the tables are never depends on what a session has set.

var errSwitched = errors.New("the session has left its first database with USE, so it is in doubt where the tables belong; say with WithSchema")

func doubt(schemas ...string) error {
	return fmt.Errorf("the tables could be those in any of the schemas %.64q; say which with WithSchema, or with search_path in the DSN",
		schemas[:min(len(schemas), 5)])
}

// findInDatabase returns the database of a MySQL session that is still in that of its DSN. If there
// is none, as behind some proxies, the only database that has the store will do.
func findInDatabase(ctx context.Context, s *session, store string) (string, error) {
	var name string
	var database sql.NullString
	var switches int64
	if err := s.QueryRowContext(ctx, "SHOW SESSION STATUS LIKE 'Com_change_db'").Scan(&name, &switches); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return "", err
	}
	if err := s.QueryRowContext(ctx, "SELECT DATABASE()").Scan(&database); err != nil || switches == 0 {
		return database.String, err
	}
	if s.last {
		var all []string
		if err := s.each(ctx, "SELECT table_schema FROM information_schema.tables WHERE table_name = 'snowguid_stores'", nil, func(rows *sql.Rows) error {
			all = append(all, "")
			return rows.Scan(&all[len(all)-1])
		}); err != nil {
			return "", err
		}
		if having, err := s.having(ctx, all, store); err != nil || slices.Equal(having, []string{database.String}) {
			return database.String, err
		}
	}
	s.spoiled = true
	return "", errSwitched
}

// findInSearchPath returns a PostgreSQL schema. A search_path from the DSN or the role decides it.
// Under the default one, the store is wherever its name is found.
func findInSearchPath(ctx context.Context, s *session, store string) (string, error) {
	path, chosen, err := s.startingPath(ctx)
	if err != nil {
		return "", err
	}
	var all, others []string // the schemas that have the tables, and those of them that could have this store
	if err := s.each(ctx, "SELECT nspname, pg_table_is_visible(c.oid), has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') "+
		"FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relname = 'snowguid_stores' AND relpersistence <> 't' ORDER BY 1",
		nil, func(rows *sql.Rows) error {
			var schema string
			var visible, readable bool
			err := rows.Scan(&schema, &visible, &readable)
			if all = append(all, schema); readable && (visible || !chosen) {
				others = append(others, schema)
			}
			return err
		}); err != nil {
		return "", err
	}
	having, err := s.having(ctx, others, store)
	if err != nil {
		return "", err
	}
	onPath := slices.IndexFunc(path, func(schema string) bool { return slices.Contains(all, schema) })
	var found []string
	switch {
	case !chosen && len(having) > 0:
		found = having
	case !chosen && len(others) < len(all) && (len(all) > 1 || onPath < 0):
		return "", doubt(all...) // the store may be in tables that this role cannot read
	case !chosen && onPath < 0 && len(others) > 0: // a migration has made them
		found = others
	case len(path) == 0:
		return "", errors.New("no schema of the search_path exists; name one with WithSchema")
	default:
		found = slices.Compact(append(having, path[max(onPath, 0)]))
	}
	if len(found) > 1 {
		return "", doubt(found...)
	}
	return found[0], nil
}

// startingPath returns the schemas that a PostgreSQL session searched before any SET, and whether
// they were chosen rather than the default. Its own settings end with the statement.
func (s *session) startingPath(ctx context.Context) (path []string, chosen bool, err error) {
	var list []byte
	if err := s.QueryRowContext(ctx, "SELECT reset_val <> boot_val, "+
		"CASE WHEN set_config('role', NULL, true) || set_config(name, reset_val, true) IS NOT NULL THEN to_json(current_schemas(false))::text END "+
		"FROM pg_settings WHERE name = 'search_path'").Scan(&chosen, &list); err != nil {
		return nil, false, err
	}
	err = json.Unmarshal(list, &path)
	return path, chosen, err
}

// having returns those of the schemas that have the store.
func (s *session) having(ctx context.Context, schemas []string, store string) (having []string, err error) {
	for _, schema := range schemas {
		var rows int64
		err := s.QueryRowContext(ctx, s.bind("SELECT count(*) FROM <schema>snowguid_stores WHERE name = ?", schema), store).Scan(&rows)
		if err != nil && !matches(err, s.noTable) {
			return nil, err
		}
		if rows > 0 {
			having = append(having, schema)
		}
	}
	return having, nil
}
