package main

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
)

// emptyHome gives the user an empty home, and so an empty configuration directory, on every system.
func emptyHome(t *testing.T) string {
	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, home)
	}
	return home
}

func assertEmpty(t *testing.T, dir string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestBadCommandLineNamesItsCauseAndChangesNothing(t *testing.T) {
	dir := emptyHome(t)
	t.Chdir(dir)
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = busy.Close() }()
	for args, want := range map[string]string{
		"": "2 .*must be serve, workers", "sevre": "2 .*must be serve, workers", "serve x": `2 .*argument "x"`, "serve -x": "2 .*not defined",
		"serve -workers 5-": "2 .*not a range", "serve -workers 9-3": "2 .*9..3", "serve -workers 0-32 -layout jssafe": "2 .*outside 0..31",
		"serve -layout x": "2 .*not one of", "serve -listen 7410": "2 .*missing port", "serve -name=": "2 .*-name is empty",
		"serve -store file:x": "2 .*give -workers", "serve -store=": "2 .*no store is given", "serve -store /tmp": "2 .*must begin with",
		"serve -listen :0": "2 .*give -workers", "serve -store sqlite:x -listen :0": "2 .*give -workers",
		"serve -store sqlite:x?a=b": "2 .*plain path", "workers -store file:~/x": "2 .*plain path", "workers -store file://x/y": "2 .*plain path",
		"serve ids:hunter2@tcp(db)/app": `2 .*"ids:\*\*\*tcp`, "serve -layout x://ids:" + strings.Repeat("p", 200) + "@db": `2 .*x://\*\*\*"`,
		"serve -store sqlite:": "2 .*name of a file", "serve -listen " + busy.Addr().String(): "1 .*bind",
		"workers -store sqlite:x": "1 .*(no such|cannot find the) file", "workers -store file:x": "1 .*(no such|cannot find the) file",
		"serve -log xml": "2 .*not text or json", "version 1": `2 .*argument "1"`,
		"reserve 1": "2 .*needs a purpose", "reserve 1 x": "2 .*needs a store", "reserve 1024 x": "2 .*outside 0..1023", "reserve 1 a b": `2 .*argument "b"`,
		"reserve -store sqlite:x 1 " + strings.Repeat("x", 256): "2 .*the purpose must", "sql 1024": "2 .*outside 0..1023", "sql -store sqlite:x 1": "2 .*needs a postgres",
		"reset": "2 .*needs a worker", "reset x": "2 .*not a worker", "reset 1 2": `2 .*argument "2"`, "-h": "0 Usage:", "reset -h": "0 Usage:",
	} {
		stdout, stderr, status := guidd(strings.Fields(args)...)
		assert.Regexp(t, "^"+want, fmt.Sprint(status, " ", stderr), args)
		assert.Empty(t, stdout)
	}
	for _, epoch := range []string{"1970", "2100"} {
		_, stderr, _ := guidd("serve", "-listen", busy.Addr().String(), "-layout", "epoch="+epoch+"-01-01T00:00:00Z tick=1ms bits=time:40,worker:10,sequence:12")
		assert.Contains(t, stderr, "-layout: it lasts from "+epoch)
	}
	for name, want := range map[string]string{"GUIDD_TOKEN": "set, but empty", "GUIDD_STORE": "no store is given"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, "")
			_, stderr, _ := guidd("serve", "-listen", busy.Addr().String())
			assert.Contains(t, stderr, want)
		})
	}
	assertEmpty(t, dir)
}

func TestUnknownSettingIsRefused(t *testing.T) {
	emptyHome(t)
	for _, name := range []string{"GUIDD_STORE_URL", "GUIDD_TOKN", "GUIDD_PORT", "GUIDD_LISTEN", "guidd_stor", "GUIDD_SERVICE"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, "hunter2")
			for _, command := range []string{"workers", "reset 1", "sql 1", "serve -listen 127.0.0.1:0"} {
				_, stderr, status := guidd(strings.Fields(command)...)
				require.Contains(t, fmt.Sprint(status, " ", stderr), `2 guidd: unknown setting "`+name)
				assert.NotContains(t, stderr, "hunter2")
			}
		})
	}
}

func TestSQLWithNoStorePrintsTheText(t *testing.T) {
	home := emptyHome(t)
	want, err := sqlstore.PostgresFunction(guid.Twitter(), 7)
	require.NoError(t, err)
	for _, args := range []string{"sql -layout twitter 7", "sql -store= -layout twitter 7"} {
		stdout, stderr, status := guidd(strings.Fields(args)...)
		assert.Zero(t, status)
		assert.Equal(t, want, stdout)
		assert.Contains(t, stderr, "guidd reserve")
	}
	assertEmpty(t, home)
}

func TestVersionIsInTheLogAndTheMetrics(t *testing.T) {
	t.Parallel()
	stdout, _, status := guidd("version")
	require.Zero(t, status)
	words := strings.Fields(stdout)
	require.Equal(t, []string{"guidd", version(), runtime.Version()}, words)
	p := start(t)
	assert.Regexp(t, `^[^\n]* version=`+regexp.QuoteMeta(words[1])+` store="?file:.+guidd-messages"? name=messages layout="epoch=`, p.output())
	assert.Contains(t, p.ask(t, "GET /metrics").text, `guidd_build_info{version="`+words[1]+`"} 1`)
}
