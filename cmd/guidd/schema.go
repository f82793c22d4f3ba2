package main

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"slices"

	"github.com/jackc/pgx/v5"
)

// A schemaFinder chooses the PostgreSQL schema of the store called name, given the URL's search_path.
// Its rules are those of package sqlstore, which cannot see that path behind a pooler.
type schemaFinder struct {
	db         *sql.DB
	path, name string
	log        *slog.Logger
	// kept is the choice that was made when the store was first seen. It stands from then on, or a
	// restore that dropped the tables would send guidd to make a second store in the path's first schema.
	kept *string
}

// find returns the schema on the path that has the store, or else the first that has the tables, or
// else the first that exists.
//
// Behind a pooler a session starts with the default path, so clients that name no schema look for the
// store in every schema, and may have made it off the path. A second store would hand out the same
// workers. So in that case find returns "", and leaves sqlstore to find the one that exists.
func (f *schemaFinder) find(ctx context.Context) (string, error) {
	if f.kept != nil {
		return *f.kept, nil
	}
	tx, err := f.db.BeginTx(ctx, nil)
	if err != nil {
		return "", err
	}
	defer func() { _ = tx.Rollback() }()
	// The server reads the path, with its quotes, capitals and $user. The setting ends with the transaction.
	if _, err := tx.ExecContext(ctx, "SELECT set_config('search_path', $1, true)", f.path); err != nil {
		return "", judgeLogin(err, postgresRefused)
	}
	var first string
	var direct, standard bool
	if err := tx.QueryRowContext(ctx, `
		SELECT coalesce(current_schema(), ''), reset_val = setting, setting = boot_val
		FROM pg_settings WHERE name = 'search_path'`).Scan(&first, &direct, &standard); err != nil {
		return "", err
	}
	if direct && standard { // the default path chooses nothing
		return "", nil
	}
	found, err := survey(ctx, tx, f.name, !direct)
	switch {
	case err != nil:
		return "", err
	case found.unreadable && len(found.tables) > 1 && !slices.Contains(found.having, found.tables[0]):
		return "", doubt(found.tables)
	case len(found.having) > 1:
		return "", doubt(found.having)
	case len(found.having) == 1:
		f.kept = &found.having[0]
		return *f.kept, nil
	case len(found.offPath) > 0:
		f.log.Warn("the store is not on the URL's search_path; correct the search_path, or another client could make a second store",
			"search_path", f.path, "found_in", found.offPath)
		f.kept = new("")
		return "", nil
	case len(found.tables) > 0:
		return found.tables[0], nil
	case first == "": // no refusal, since a migration, a grant or the rest of a restore may be on its way
		return "", fmt.Errorf("search_path %.100q names no schema that exists and that this user may use", f.path)
	}
	return first, nil
}

func doubt(schemas []string) error {
	return fmt.Errorf("the tables could be those in any of the schemas %.64q; say which with a search_path of one schema in the URL",
		schemas[:min(len(schemas), 5)])
}

// findings are the schemas in which a store could be. Those on the path are in its order.
type findings struct {
	tables     []string // on the path, with the tables
	having     []string // on the path, with the store's name
	offPath    []string // elsewhere, with the store's name
	unreadable bool     // this user cannot read some of the tables on the path
}

// survey looks for the store called name on the transaction's path, and off it too if everywhere is set.
func survey(ctx context.Context, tx *sql.Tx, name string, everywhere bool) (found findings, err error) {
	schemas, err := schemasWithTables(ctx, tx)
	if err != nil {
		return found, err
	}
	for _, schema := range schemas {
		var has bool
		if schema.readable && (schema.onPath || everywhere) {
			table := pgx.Identifier{schema.name, "snowguid_stores"}.Sanitize()
			if err := tx.QueryRowContext(ctx, "SELECT EXISTS (SELECT FROM "+table+" WHERE name = $1)", name).Scan(&has); err != nil {
				return found, err
			}
		}
		if schema.onPath {
			found.tables = append(found.tables, schema.name)
			found.unreadable = found.unreadable || !schema.readable
		}
		if has && schema.onPath {
			found.having = append(found.having, schema.name)
		} else if has {
			found.offPath = append(found.offPath, schema.name)
		}
	}
	return found, nil
}

type schemaWithTables struct {
	name             string
	onPath, readable bool
}

func schemasWithTables(ctx context.Context, tx *sql.Tx) (schemas []schemaWithTables, err error) {
	rows, err := tx.QueryContext(ctx, `
		SELECT nspname, nspname = ANY (current_schemas(false)),
		       has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relname = 'snowguid_stores' AND relpersistence <> 't'
		ORDER BY array_position(current_schemas(false), nspname), nspname`)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var schema schemaWithTables
		if err := rows.Scan(&schema.name, &schema.onPath, &schema.readable); err != nil {
			return nil, err
		}
		schemas = append(schemas, schema)
	}
	return schemas, rows.Err()
}
