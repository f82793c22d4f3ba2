package sqlfunction

import (
	"os"
	osexec "os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/sqltest"
	"github.com/snowguid/snowguid/internal/testserver"
)

// runRecipe runs the shell block under a heading of docs/plain-sql.md against pg.
// "guidd sql WORKER" prints PostgresFunction's text there.
func runRecipe(t *testing.T, pg *sqltest.Server, heading string) {
	page, err := os.ReadFile("../../../docs/plain-sql.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	block := regexp.MustCompile("(?s)```sh\n(.*?guidd sql (\\d+).*?)```").FindStringSubmatch(section)
	require.NotNil(t, block, heading)
	worker, err := strconv.ParseInt(block[2], 10, 64)
	require.NoError(t, err)

	psql := testserver.Find(t, "apt-get install postgresql-client, or brew install postgresql", "psql")
	shell := osexec.CommandContext(t.Context(), "sh", "-ec", `guidd() { printf %s "$TEXT"; }; psql() { command "$PSQL" -X "$@"; }; `+block[1])
	shell.Env = append(os.Environ(), "TEXT="+text(t, guid.Standard(), worker), "PSQL="+psql, "DATABASE_URL="+pg.DSN(), "STAGING_URL="+pg.DSN())
	output, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func workerOfNext(t *testing.T, s session) int64 { return decode(t, guid.Standard(), one(t, s)).Worker }

func TestStagingGetsAWorkerOfItsOwn(t *testing.T) {
	t.Parallel()
	production, staging := sqltest.Postgres(t), sqltest.Postgres(t)
	require.NoError(t, install(t, production.DB, guid.Standard(), 1000))
	_, err := claim(t, onlyWorker(t, production.DB))
	require.NoError(t, err)
	staging.Restore(production.Dump())
	runRecipe(t, staging, "After copying production to staging")
	assert.EqualValues(t, 1001, workerOfNext(t, staging.DB))
	assert.EqualValues(t, 1000, workerOfNext(t, production.DB))
}

func TestRemedyForIDsFromTheFuture(t *testing.T) {
	t.Parallel()
	pg, l := sqltest.Postgres(t), guid.Standard()
	clock := pg.FakeClock()
	require.NoError(t, install(t, pg.DB, l, worker))
	clock.Set(time.Hour)
	one(t, pg.DB)
	clock.Set(0)
	require.Greater(t, one(t, pg.DB), l.MinID(time.Now().Add(30*time.Minute)))

	start := time.Now()
	runRecipe(t, pg, "If IDs are from the future")
	parts := decode(t, l, one(t, pg.DB))
	assert.WithinRange(t, parts.Time, start, time.Now())
	assert.EqualValues(t, 1002, parts.Worker)
	_, err := claim(t, onlyWorker(t, pg.DB))
	require.ErrorIs(t, err, guid.ErrNoWorker, "a generator would repeat the old worker's IDs")
}

func TestRenamingTheSchema(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	pg.Exec("CREATE SCHEMA app; SET LOCAL search_path = app;" + text(t, guid.Standard(), 1000) +
		"CREATE TABLE messages (id bigint DEFAULT snowguid_next())")
	conn := connect(t, pg.DB) // which keeps the function compiled
	before := scalar[guid.ID](t, conn, "INSERT INTO app.messages DEFAULT VALUES RETURNING id")
	runRecipe(t, pg, "Renaming the schema")
	assert.Greater(t, scalar[guid.ID](t, conn, "INSERT INTO shop.messages DEFAULT VALUES RETURNING id"), before)
}
