//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
	"github.com/snowguid/snowguid/internal/redistest"
	"github.com/snowguid/snowguid/internal/sqltest"
	"github.com/snowguid/snowguid/internal/stepclock"
)

func (p *process) terminate(tb testing.TB) {
	require.NoError(tb, p.Process.Signal(syscall.SIGTERM))
	<-p.ended
	require.Zero(tb, p.ProcessState.ExitCode(), p.output())
}

func workersOf(t *testing.T, args ...string) (workers []guid.WorkerInfo) {
	stdout, stderr, status := guidd(append([]string{"workers", "-json"}, args...)...)
	require.Zero(t, status, stderr)
	require.NoError(t, json.Unmarshal([]byte(stdout), &workers))
	return workers
}

// password needs every kind of escaping.
const password = `hunter2 @/:?#&%"`

var userinfo = url.UserPassword("ids", password).String()

func TestEachKindOfStoreServesListsAndResets(t *testing.T) {
	for kind, address := range map[string]func(*testing.T) string{
		"file":   func(t *testing.T) string { return "file:" + t.TempDir() },
		"sqlite": func(t *testing.T) string { return "sqlite:" + filepath.Join(t.TempDir(), "a #%.db") },
		"postgres, through PgBouncer": func(t *testing.T) string {
			s := sqltest.Postgres(t)
			s.Exec("CREATE USER ids SUPERUSER PASSWORD '" + password + "'")
			return "postgres://" + userinfo + "@" + sqltest.PgBouncer(t, s).Addr + "/test"
		},
		"mysql": func(t *testing.T) string {
			s := sqltest.MySQL(t)
			s.Exec("CREATE USER ids IDENTIFIED BY '" + password + "'")
			s.Exec("GRANT ALL ON test.* TO ids")
			return "mysql://" + userinfo + "@" + s.Addr + "/test?timeout=3s"
		},
		"redis": func(t *testing.T) string {
			s := redistest.Start(t, "")
			require.NoError(t, s.Client.Do(t.Context(), "acl", "setuser", "ids", "on", ">"+password, "~*", "+@all").Err())
			return "redis://" + userinfo + "@" + s.Addr
		},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			store := []string{"-store", address(t), "-name", "it's ours"}
			p := start(t, "GUIDD_STORE="+store[1]+"\n", "-name", store[3], "-workers", "9", "-layout", "Twitter")
			parts, err := guid.Twitter().Decode(p.ask(t, "POST /v1/ids").IDs[0])
			require.NoError(t, err)
			assert.EqualValues(t, 9, parts.Worker)
			assert.WithinDuration(t, time.Now(), parts.Time, time.Minute)

			table, _, _ := guidd(append([]string{"workers"}, store...)...)
			assert.Regexp(t, fmt.Sprintf(`^WORKER +STATE +HOLDER +MARK\n9 +held +\S+:%d +20\S+Z\n$`, p.Process.Pid), table)
			_, stderr, status := guidd(append([]string{"reset", "9", "-force"}, store...)...)
			assert.Contains(t, stderr, "worker is held")
			assert.Equal(t, 1, status)

			p.terminate(t)
			assert.Equal(t, guid.WorkerFree, workersOf(t, store...)[0].State)
			assert.NotContains(t, p.output(), "hunter2")
		})
	}
}

func TestNoFlagsServesFromALastingDirectory(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	assert.Empty(t, workersOf(t))
	entries, err := os.ReadDir(home)
	require.NoError(t, err)
	assert.Empty(t, entries, "a listing changes nothing")

	for range 2 {
		assert.Len(t, start(t, "HOME="+home, "XDG_CONFIG_HOME="+home).ask(t, "POST /v1/ids").IDs, 1)
	}
	assert.Len(t, workersOf(t), 2)
	assert.Empty(t, workersOf(t, "-name", "x/../guidd-messages"))
}

func TestSIGTERMTurnsUnreadyAndFinishesRequests(t *testing.T) {
	t.Parallel()
	p := start(t, "GUIDD_TOKEN=secret\n")
	conn, err := net.Dial("tcp", strings.TrimPrefix(p.url, "http://"))
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	_, err = io.WriteString(conn, "POST /v1/ids HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer secret\r\nTransfer-Encoding: chunked\r\n\r\n")
	require.NoError(t, err)
	assert.Equal(t, http.StatusUnauthorized, p.ask(t, "POST /v1/ids").status)

	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	for p.ask(t, "GET /readyz").status == http.StatusOK {
		time.Sleep(time.Millisecond)
	}
	require.Eventually(t, func() bool {
		other, err := net.Dial("tcp", conn.RemoteAddr().String())
		return err != nil || other.Close() != nil
	}, time.Minute, 10*time.Millisecond, "the port closes")
	time.Sleep(drainTime)
	_, err = io.WriteString(conn, "0\r\n\r\n")
	require.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	assert.Len(t, read(t, response).IDs, 1)
	<-p.ended
	assert.Zero(t, p.ProcessState.ExitCode())
}

func TestClosedLogDoesNotKeepTheWorker(t *testing.T) {
	t.Parallel()
	store := "file:" + t.TempDir()
	p := start(t, "-store", store, "-workers", "3")
	require.NoError(t, p.stderr.Close())
	p.terminate(t)
	assert.Equal(t, guid.WorkerFree, workersOf(t, "-store", store)[0].State)
}

func TestSlowAndOversizedRequestsAreCutOff(t *testing.T) {
	t.Parallel()
	p := start(t)
	conns := map[net.Conn]string{}
	for request, want := range map[string]string{
		"": "^$", "POST /v1/ids HTTP/1.1\r\nHost": "^(HTTP/1.1 40|$)",
		"POST /v1/ids HTTP/1.1\r\nHost: x\r\nContent-Length: 5\r\n\r\n":                      "^HTTP/1.1 400",
		"POST /v1/ids HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000000000\r\n\r\nx":         "^HTTP/1.1 400",
		"GET /healthz HTTP/1.1\r\nHost: x\r\nA: " + strings.Repeat("a", 20<<10) + "\r\n\r\n": "^HTTP/1.1 431",
	} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(p.url, "http://"))
		require.NoError(t, err)
		require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		_, err = io.WriteString(conn, request)
		require.NoError(t, err)
		conns[conn] = want
	}
	for conn, want := range conns {
		text, err := io.ReadAll(conn)
		require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
		assert.Regexp(t, want, string(text))
		require.NoError(t, conn.Close())
	}
}

func TestResetNeedsForceToLowerAMark(t *testing.T) {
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
	_, stderr, status := guidd("serve", "-store", "file:"+dir, "-workers", "4", "-listen", "127.0.0.1:0")
	assert.Contains(t, stderr, "guidd reset -force 4")
	assert.Equal(t, 1, status)

	before := workersOf(t, "-store", "file:"+dir)
	_, stderr, status = guidd("reset", "-store", "file:"+dir, "4")
	assert.Regexp(t, "worker 4 has issued with a time from .* could repeat; to accept that, add -force", stderr)
	assert.Equal(t, 1, status)
	assert.Equal(t, before, workersOf(t, "-store", "file:"+dir))

	stdout, stderr, status := guidd("reset", "-store", "file:"+dir, "-force", "4")
	assert.Regexp(t, "could repeat\nworker 4 is free\n", stderr+stdout)
	assert.Zero(t, status)
	assert.Len(t, start(t, "-store", "file:"+dir, "-workers", "4").ask(t, "POST /v1/ids").IDs, 1)
}

func TestBadCommandLineNamesItsCauseAndChangesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CONFIG_HOME", dir)
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = busy.Close() }()
	for args, want := range map[string]string{
		"": "2 .*serve, workers or reset", "sevre": "2 .*serve, workers or reset", "serve x": `2 .*argument "x"`, "serve -x": "2 .*not defined",
		"serve -workers 5-": "2 .*not a range", "serve -workers 9-3": "2 .*9..3", "serve -workers 0-32 -layout jssafe": "2 .*outside 0..31",
		"serve -layout x": "2 .*not one of", "serve -listen 7410": "2 .*missing port", "serve -name=": "2 .*-name is empty",
		"serve -store file:x": "2 .*give -workers", "serve -store=": "2 .*must begin with", "serve -store /tmp": "2 .*must begin with",
		"serve -listen :0": "2 .*give -workers", "serve -store sqlite:x -listen :0": "2 .*give -workers",
		"serve -store sqlite:x?a=b": "2 .*plain path", "workers -store file:~/x": "2 .*plain path", "workers -store file://x/y": "2 .*plain path",
		"serve ids:hunter2@tcp(db)/app": `2 .*"ids:\*\*\*tcp`, "serve -layout x://ids:" + strings.Repeat("p", 200) + "@db": `2 .*x://\*\*\*"`,
		"serve -store sqlite:": "2 .*name of a file", "serve -listen " + busy.Addr().String(): "1 .*in use",
		"workers -store sqlite:x": "1 .*no such file", "workers -store file:x": "1 .*no such file",
		"reset": "2 .*needs a worker", "reset x": "2 .*not a worker", "reset 1 2": `2 .*argument "2"`, "-h": "0 Usage:", "reset -h": "0 Usage:",
	} {
		stdout, stderr, status := guidd(strings.Fields(args)...)
		assert.Regexp(t, "^"+want, fmt.Sprint(status, " ", stderr), args)
		assert.Empty(t, stdout)
	}
	for name, want := range map[string]string{"GUIDD_TOKEN": "set, but empty", "GUIDD_STORE": "must begin with"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, "")
			_, stderr, _ := guidd("serve", "-listen", busy.Addr().String())
			assert.Contains(t, stderr, want)
		})
	}
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestFailureNamesItsCauseAndNoPassword(t *testing.T) {
	t.Parallel()
	pg, my, redis := sqltest.Postgres(t), sqltest.MySQL(t), redistest.Start(t, "")
	servers := map[string]string{"postgres": pg.Addr + "/test", "mysql": my.Addr + "/test", "redis": redis.Addr + "/0"}
	refused := func(cause string, args ...string) {
		stdout, stderr, status := guidd(args...)
		assert.NotContains(t, stdout+stderr, "hunter2", args)
		assert.Regexp(t, cause, stderr, args)
		assert.NotZero(t, status)
	}
	redis.Do("acl setuser ids on >right")
	for scheme, server := range servers {
		sound := scheme + "://" + userinfo + "@" + server
		refused("(?i)authentication failed|access denied|WRONGPASS", "workers", "-store", sound)
		if scheme != "redis" {
			refused("(?i)authentication failed|access denied", "workers", "-store", scheme+"://"+server+"?user=ids&password=hunter2")
		}
		refused("unexpected argument", "serve", sound)
		refused("invalid value", "serve", "-layout", sound)
		refused("-store: ", "workers", "-store", sound+"?sslmode=x&timeout=x&password=hunter2")
		for _, raw := range []string{"hunter2%zz", "hunter2/x", "1/hunter2", "hunter2#x", "1?hunter2", "hunter2 x"} {
			refused("percent-encode", "serve", "-store", scheme+"://ids:"+raw+"@"+server)
		}
	}
	pg.Kill()
	my.Kill()
	redis.Kill()
	for scheme, server := range servers {
		refused("connection refused", "serve", "-listen", "127.0.0.1:0", "-store", scheme+"://"+userinfo+"@"+server)
	}
}

func TestURLNeedsAHost(t *testing.T) {
	for _, address := range []string{"redis://", "mysql://u:p@/db", "postgres:///db", "postgres://:5432/db"} {
		_, err := (&location{&address, "x"}).open(0, 0, true) // which does no I/O
		require.ErrorContains(t, err, "with a host", address)
	}
}
