package main

import (
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"uuid"

	"github.com/rs/xid"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

const insertRow = `INSERT INTO messages VALUES (?, ?, 'a chat message of about forty characters')`

func newTable(b *testing.B, keyType string) (db *sql.DB, path string) {
	path = filepath.Join(b.TempDir(), "keys.db")
	db, err := openDB(path)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, db.Close()) })
	_, err = db.Exec(fmt.Sprintf(`CREATE TABLE messages (id %s, conversation INTEGER NOT NULL, body TEXT NOT NULL);
		CREATE INDEX history ON messages (conversation, id)`, keyType))
	require.NoError(b, err)
	return db, path
}

// BenchmarkKeys loads 500,000 messages under each kind of key. The time includes making the keys.
func BenchmarkKeys(b *testing.B) {
	const rows, perCommit, conversations = 500_000, 1000, 100
	ids, err := guid.NewGUID(1)
	require.NoError(b, err)
	for _, key := range []struct {
		name, sqlType string
		next          func() (driver.Value, error)
	}{
		{"snowguid", "INTEGER PRIMARY KEY", func() (driver.Value, error) { return ids.NextID() }},
		{"uuid4-text", "TEXT PRIMARY KEY", func() (driver.Value, error) { return uuid.NewV4().String(), nil }},
		{"uuid4-blob", "BLOB PRIMARY KEY", func() (driver.Value, error) { return new(uuid.NewV4())[:], nil }},
		{"objectid-text", "TEXT PRIMARY KEY", func() (driver.Value, error) { return hex.EncodeToString(xid.New().Bytes()), nil }},
		{"autoincrement", "INTEGER PRIMARY KEY AUTOINCREMENT", func() (driver.Value, error) { return nil, nil }},
	} {
		b.Run("key="+key.name, func(b *testing.B) {
			var db *sql.DB
			var path string
			for b.Loop() {
				db, path = newTable(b, key.sqlType)
				rng := rand.New(rand.NewPCG(1, 2))
				for range rows / perCommit {
					tx, err := db.Begin()
					require.NoError(b, err)
					insert, err := tx.Prepare(insertRow) //nolint:sqlclosecheck // Commit closes it
					require.NoError(b, err)
					for range perCommit {
						id, err := key.next()
						require.NoError(b, err)
						_, err = insert.Exec(id, rng.IntN(conversations))
						require.NoError(b, err)
					}
					require.NoError(b, tx.Commit())
				}
			}
			var stored int
			var indexBytes float64
			require.NoError(b, db.QueryRow(`SELECT (SELECT count(*) FROM messages), sum(pgsize) FROM dbstat
				WHERE name IN (SELECT name FROM sqlite_schema WHERE type = 'index')`).Scan(&stored, &indexBytes))
			require.Equal(b, rows, stored)
			require.NoError(b, db.Close()) // folds the log into the file
			file, err := os.Stat(path)
			require.NoError(b, err)
			b.ReportMetric(float64(file.Size())/1e6, "file-MB")
			b.ReportMetric(indexBytes/1e6, "index-MB")
		})
	}
}

// BenchmarkAutoincrementAsIDSource asks the database for each ID, at one synced commit apiece.
func BenchmarkAutoincrementAsIDSource(b *testing.B) {
	db, _ := newTable(b, "INTEGER PRIMARY KEY AUTOINCREMENT")
	var id guid.ID
	for b.Loop() {
		require.NoError(b, db.QueryRow(`INSERT INTO messages VALUES (NULL, 0, '') RETURNING id`).Scan(&id))
	}
	require.EqualValues(b, b.N, id)
}
