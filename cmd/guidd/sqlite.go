package main

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/snowguid/snowguid/guid/sqlstore"
)

func openSQLite(path string) (database, error) {
	if path == "" {
		return database{}, errors.New("sqlite: needs the name of a file")
	}
	// As an absolute path in a URL, no name is special, not even :memory:.
	path, err := filepath.Abs(path)
	if err != nil {
		return database{}, err
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String())
	return database{db, sqlstore.SQLite, "sqlite:" + path, func(context.Context) (string, error) { return "", nil }}, err
}

func sqliteRefusesPath(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	const primaryCode = 0xff
	return ok && slices.Contains([]int{sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_READONLY}, failure.Code()&primaryCode)
}
