package main

import (
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

func openSQLite(path string) (*sql.DB, string, error) {
	if path == "" {
		return nil, "", errors.New("sqlite: needs the name of a file")
	}
	// As an absolute path in a URL, no name is special, not even :memory:.
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, "", err
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String())
	return db, "sqlite:" + path, err
}

func sqliteRefusesPath(err error) bool {
	refusal, ok := errors.AsType[*sqlite.Error](err)
	const primaryCode = 0xff
	return ok && slices.Contains([]int{sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_READONLY}, refusal.Code()&primaryCode)
}
