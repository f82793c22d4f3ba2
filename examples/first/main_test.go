package main

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

func TestMain(m *testing.M) {
	if os.Getenv("RUN_MAIN") != "" {
		main()
		return
	}
	m.Run()
}

func TestProgramPrintsIncreasingIDsAndCreatesTwoTables(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	var last guid.ID
	for range 2 {
		var logged strings.Builder
		program := exec.Command(self)
		program.Dir, program.Env, program.Stderr = dir, append(os.Environ(), "RUN_MAIN=1"), &logged
		printed, err := program.Output()
		require.NoError(t, err, logged.String())
		id, err := guid.Parse(strings.TrimSpace(string(printed)))
		require.NoError(t, err)
		assert.Greater(t, id, last)
		assert.Regexp(t, `^\S+ \S+ INFO claimed a worker worker=\d+ host=\S+ pid=\d+ until=\S+\n$`, logged.String())
		last = id
	}

	db, err := sql.Open("sqlite", filepath.Join(dir, "ids.db"))
	require.NoError(t, err)
	var tables string
	require.NoError(t, db.QueryRow("SELECT group_concat(name ORDER BY name) FROM sqlite_schema WHERE type = 'table'").Scan(&tables))
	assert.Equal(t, "snowguid_stores,snowguid_workers", tables)
	require.NoError(t, db.Close())
}
