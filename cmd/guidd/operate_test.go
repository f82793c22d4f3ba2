//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
	"github.com/snowguid/snowguid/internal/sqltest"
	"github.com/snowguid/snowguid/internal/stepclock"
	"github.com/snowguid/snowguid/internal/testserver"
)

func TestResetNeedsForceToLowerAMark(t *testing.T) {
	skipIfShort(t)
	dir := t.TempDir()
	s, err := filestore.New(dir, 4, 4)
	require.NoError(t, err)
	g, err := guid.Acquire(t.Context(), s, guid.WithClock(stepclock.New(clock.New(), 30*24*time.Hour)))
	require.NoError(t, err)
	_, err = g.NextID()
	require.NoError(t, err)
	require.NoError(t, g.Close())
	require.NoError(t, os.WriteFile(filepath.Join(dir, "4.holder"), []byte("a\x1b[2J\nb"), 0o600))

	table, _, _ := guidd("workers", "-store", "file://"+dir)
	assert.Contains(t, table, `expired  a\x1b[2J\nb`)
	p := launch(t, "-store", "file:"+dir, "-workers", "4")
	p.await(t, "GET /readyz", "^503 .*guidd reset -force 4")
	p.terminate(t)

	before := workersOf(t, "-store", "file:"+dir)
	_, stderr, status := guidd("reset", "-store", "file:"+dir, "4")
	assert.Regexp(t, "worker 4 has issued with a time from .* could repeat; to accept that, add -force", stderr)
	assert.Equal(t, 1, status)
	assert.Equal(t, before, workersOf(t, "-store", "file:"+dir))

	stdout, stderr, status := guidd("reset", "-store", "file:"+dir, "-force", "4")
	assert.Regexp(t, "could repeat\nworker 4 is free\n", stderr+stdout)
	assert.Zero(t, status)
	assert.Len(t, start(t, "-store", "file:"+dir, "-workers", "4").ask(t, "POST /v1/ids").IDs, 1)
}

func TestWorkersSaysWhereItLooked(t *testing.T) {
	emptyHome(t)
	_, stderr, status := guidd("workers", "-name", "unused")
	assert.Regexp(t, `^0 (?s).*no store is named.* local directory .*guidd-unused.* -store or GUIDD_STORE`, fmt.Sprint(status, " ", stderr))

	pg := sqltest.Postgres(t)
	pg.Exec("CREATE USER app PASSWORD 'hunter2'")
	_, stderr, status = guidd("workers", "-store", pg.DSNFor(pg.Addr, "app", "hunter2"))
	assert.Regexp(t, `^0 .*"messages" at postgres://`+pg.Addr+`/test .*-store.*-name`, fmt.Sprint(status, " ", stderr))
	assert.NotContains(t, stderr, "hunter2")
}

func TestSQLReservesAWorkerAndPipesIntoPsql(t *testing.T) {
	t.Parallel()
	psql, pg := testserver.Find(t, "apt-get install postgresql-client", "psql"), sqltest.Postgres(t)
	pg.Exec("CREATE SCHEMA ids")
	store := pg.DSN() + "&search_path=ids"
	p := start(t, "-store", store, "-layout", "twitter", "-workers", "3")
	for args, want := range map[string]string{
		"-layout twitter 3": "^1 .*worker is held", "-layout twitter 1024": "^2 .*outside", "-layout twitter x": "^2 .*not a worker",
		"-layout twitter 7 8": "^2 .*unexpected", "7": "^1 .*invalid layout",
	} {
		stdout, stderr, status := guidd(strings.Fields("sql -store " + store + " " + args)...)
		assert.Regexp(t, want, fmt.Sprint(status, " ", stderr), args)
		assert.Empty(t, stdout)
	}
	require.Len(t, workersOf(t, "-store", store), 1, "bad input reserves nothing")

	for range 2 {
		text, stderr, status := guidd("sql", "-store", store, "-layout", "twitter", "7")
		require.Zero(t, status, stderr)
		pipe(t, text, psql, "--no-psqlrc", "--set=ON_ERROR_STOP=1", pg.DSN())
	}
	pg.Exec("CREATE TABLE messages (id bigint PRIMARY KEY DEFAULT snowguid_next(), n int)")
	pg.Exec("INSERT INTO messages (n) SELECT generate_series(1, 5000)")
	var id guid.ID
	require.NoError(t, pg.DB.QueryRow("SELECT max(id) FROM messages").Scan(&id))
	assert.Contains(t, p.ask(t, "GET /v1/ids/"+id.String()).text, `"worker":7,`)
	assert.Len(t, p.ask(t, "POST /v1/ids?after="+id.String()).IDs, 1)
	assert.Equal(t, guid.WorkerInfo{Worker: 7, State: guid.WorkerReserved, Holder: "snowguid_next()"}, workersOf(t, "-store", store)[1])
	launch(t, "-store", store, "-layout", "twitter", "-workers", "7").await(t, "GET /readyz", "^503 .*no free worker")
}

func TestSQLWithNoStoreIsAWholeMigration(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	text, _, _ := guidd("sql", "6")
	pg.Exec(text)
	launch(t, "-store", pg.DSN(), "-workers", "6").await(t, "GET /readyz", "^503 .*no free worker")

	again, stderr, status := guidd("sql", "-store", pg.DSN(), "6")
	assert.Zero(t, status, stderr)
	assert.Equal(t, text, again)
}
