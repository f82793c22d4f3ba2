package main

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"slices"

	"github.com/jackc/pgx/v5"
)

// schemaFor returns the PostgreSQL schema for the store called name, given the URL's search_path: the
// first one on that path which has the store's tables, or else the first one that exists.
//
// A direct session starts with that path, and package sqlstore would choose the same schema. Behind
// a pooler it starts with the default path, so clients that name no schema look for the store in
// every schema, and may have made it off the path. A second store would hand out the same workers.
// So in that case schemaFor returns "", and leaves sqlstore to find the one that exists.
func schemaFor(ctx context.Context, db *sql.DB, path, name string, log *slog.Logger) (string, error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return "", err
	}
	defer func() { _ = tx.Rollback() }()
	// The server reads the path, with its quotes, capitals and $user. The setting ends with the transaction.
	if _, err := tx.ExecContext(ctx, "SELECT set_config('search_path', $1, true)", path); err != nil {
		return "", judgeLogin(err, postgresRefused)
	}
	var schema string
	var direct bool
	if err := tx.QueryRowContext(ctx, `
		SELECT coalesce((SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		                 WHERE c.oid = to_regclass('snowguid_stores')), current_schema(), ''),
		       reset_val = setting AND reset_val <> boot_val
		FROM pg_settings WHERE name = 'search_path'`).Scan(&schema, &direct); err != nil {
		return "", err
	}
	if !direct {
		having, err := schemasWithStore(ctx, tx, name)
		if err != nil {
			return "", err
		}
		if len(having) > 0 && !slices.Contains(having, schema) {
			log.Warn("the store is not on the URL's search_path; correct the search_path, or another client could make a second store",
				"search_path", path, "found_in", having)
			return "", nil
		}
	}
	if schema == "" { // no refusal, since a migration, a grant or the rest of a restore may be on its way
		return "", fmt.Errorf("search_path %.100q names no schema that exists and that this user may use", path)
	}
	return schema, nil
}

// schemasWithStore returns the schemas in which this user can see a store called name.
func schemasWithStore(ctx context.Context, tx *sql.Tx, name string) (having []string, err error) {
	readable, err := schemasWithTables(ctx, tx)
	if err != nil {
		return nil, err
	}
	for _, schema := range readable {
		var found bool
		table := pgx.Identifier{schema, "snowguid_stores"}.Sanitize()
		if err := tx.QueryRowContext(ctx, "SELECT EXISTS (SELECT FROM "+table+" WHERE name = $1)", name).Scan(&found); err != nil {
			return nil, err
		}
		if found {
			having = append(having, schema)
		}
	}
	return having, nil
}

func schemasWithTables(ctx context.Context, tx *sql.Tx) (schemas []string, err error) {
	rows, err := tx.QueryContext(ctx, `
		SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relname = 'snowguid_stores' AND relpersistence <> 't'
		  AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')`)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var schema string
		if err := rows.Scan(&schema); err != nil {
			return nil, err
		}
		schemas = append(schemas, schema)
	}
	return schemas, rows.Err()
}
