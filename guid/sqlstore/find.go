package sqlstore

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// This file finds the schema of a store that was not given one with WithSchema. Every process must
// find the same schema, because two copies of a store hand out the same workers.
//
// A session is switched if it has left the schema that it began in, by SET search_path or USE.
// Either of the two may be the one that is meant:
//   - An application that serves tenants switches its sessions to their schemas. The first is meant.
//   - A pooler may apply the connection string by such a switch. The second is meant.
//
// The store cannot tell these apart. So it drops a switched connection and tries another, and if
// they are all switched, it asks for WithSchema.

var errSwitched = errors.New("every connection has been switched by SET search_path or USE, " +
	"so it is in doubt where the tables belong; say with WithSchema")

func doubt(schemas ...string) error {
	return fmt.Errorf("the tables could be those in any of the schemas %.64q; say which with WithSchema, or with a search_path of one schema in the DSN",
		schemas[:min(len(schemas), 5)])
}

// switched returns errSwitched, and names the schemas that have the store already. A user who
// passed any other to WithSchema would make a second copy.
func switched(having []string) error {
	if len(having) == 0 {
		return errSwitched
	}
	return fmt.Errorf("%w (the store is now in %.64q)", errSwitched, having[:min(len(having), 5)])
}

// findInDatabase returns the database of a MySQL session that is not switched. Behind some proxies
// there is no such session. The last one tried will then do, if only its database has the store.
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
	if !s.last {
		return "", errSwitched
	}
	var all []string
	if err := s.each(ctx, "SELECT table_schema FROM information_schema.tables WHERE table_name = 'snowguid_stores'", nil, func(rows *sql.Rows) error {
		all = append(all, "")
		return rows.Scan(&all[len(all)-1])
	}); err != nil {
		return "", err
	}
	having, err := s.having(ctx, all, store)
	if err != nil || slices.Equal(having, []string{database.String}) {
		return database.String, err
	}
	return "", switched(having)
}

// findInSearchPath returns a PostgreSQL schema. A session counts as switched only if its present
// path leads to another schema than the path that it began with.
func findInSearchPath(ctx context.Context, s *session, store string) (string, error) {
	first, present, err := s.searchPaths(ctx)
	if err != nil {
		return "", err
	}
	found, err := s.survey(ctx)
	if err != nil {
		return "", err
	}
	among := found.readable
	if first.chosen && first.text == present.text { // each schema costs a query, and no other can matter
		among = first.among(among)
	}
	if found.having, err = s.having(ctx, among, store); err != nil {
		return "", err
	}
	schema, err := found.choose(first)
	if err != nil || first.text == present.text {
		return schema, err
	}
	if other, err := found.choose(present); err != nil || other != schema {
		return "", switched(found.having)
	}
	return schema, nil
}

// A searchPath is one value of PostgreSQL's search_path.
type searchPath struct {
	text    string
	chosen  bool     // it is not PostgreSQL's default
	schemas []string // those of it that exist, for the role that logged in
}

// among returns those of the schemas that are on the path, in the path's order.
func (p searchPath) among(schemas []string) []string {
	return slices.DeleteFunc(slices.Clone(p.schemas), func(schema string) bool { return !slices.Contains(schemas, schema) })
}

// searchPaths returns the path that the session began with, and the one that it has now. It takes
// one statement, since a pooler may send the next to another session. Its own settings end with it.
func (s *session) searchPaths(ctx context.Context) (first, present searchPath, err error) {
	const schemasOf = "CASE WHEN set_config('role', NULL, true) || set_config(name, %s, true) IS NOT NULL THEN to_json(current_schemas(false))::text END"
	query := fmt.Sprintf("SELECT boot_val, reset_val, setting, "+schemasOf+", "+schemasOf+" FROM pg_settings WHERE name = 'search_path'", "reset_val", "setting")
	var standard string
	var firstList, presentList []byte
	if err := s.QueryRowContext(ctx, query).Scan(&standard, &first.text, &present.text, &firstList, &presentList); err != nil {
		return first, present, err
	}
	first.chosen, present.chosen = first.text != standard, present.text != standard
	err = errors.Join(json.Unmarshal(firstList, &first.schemas), json.Unmarshal(presentList, &present.schemas))
	return first, present, err
}

// A survey lists the schemas of a PostgreSQL database that have the tables. Each list is part of the one above.
type survey struct {
	all      []string
	readable []string // by this role
	having   []string // the store's name
}

// survey leaves having to its caller.
func (s *session) survey(ctx context.Context) (found survey, err error) {
	err = s.each(ctx, "SELECT nspname, has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') "+
		"FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relname = 'snowguid_stores' AND relpersistence <> 't' ORDER BY 1",
		nil, func(rows *sql.Rows) error {
			var schema string
			var readable bool
			err := rows.Scan(&schema, &readable)
			if found.all = append(found.all, schema); readable {
				found.readable = append(found.readable, schema)
			}
			return err
		})
	return found, err
}

// choose returns the store's schema under one path. That is the schema which has the store's name, or
// else one that has the tables, or else the path's first. A chosen path limits the search to its own
// schemas. cmd/guidd/schema.go follows the same rules for a path that a pooler hides.
//
// The path's order does not decide between two schemas that have the name. A process that starts while
// a restore has dropped the tables makes a copy in the first schema, and the holders are in the other.
func (s survey) choose(path searchPath) (string, error) {
	onPath, candidates := path.among(s.all), s.having
	if path.chosen {
		candidates = path.among(s.having)
	}
	switch {
	case path.chosen && len(onPath) > max(1, len(path.among(s.readable))) && !slices.Contains(candidates, onPath[0]):
		return "", doubt(onPath...) // the store may be in tables that this role cannot read
	case len(candidates) > 0:
	case !path.chosen && len(s.readable) < len(s.all) && (len(s.all) > 1 || len(onPath) == 0):
		return "", doubt(s.all...) // likewise
	case len(onPath) > 0:
		return onPath[0], nil
	case !path.chosen && len(s.readable) > 0: // a migration has made the tables
		candidates = s.readable
	case len(path.schemas) == 0:
		return "", errors.New("no schema of the search_path exists; name one with WithSchema")
	default:
		return path.schemas[0], nil
	}
	if len(candidates) > 1 {
		return "", doubt(candidates...)
	}
	return candidates[0], nil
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
