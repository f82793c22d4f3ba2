package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/internal/sqltest"
)

func TestProgramStoresANoteEachTimeAndCreatesOnlyItsTables(t *testing.T) {
	server := sqltest.Postgres(t)
	t.Setenv("DATABASE_URL", server.DSN())
	for range 2 {
		require.NoError(t, run(t.Context()))
	}
	var notes int
	var tables string
	require.NoError(t, server.DB.QueryRow(`SELECT (SELECT count(*) FROM notes), string_agg(tablename, ' ' ORDER BY tablename)
		FROM pg_tables WHERE schemaname = 'public'`).Scan(&notes, &tables))
	assert.Equal(t, 2, notes)
	assert.Equal(t, "notes snowguid_stores snowguid_workers", tables)
}
