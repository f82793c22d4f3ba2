//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

func (p *process) terminate(tb testing.TB) {
	require.NoError(tb, p.Process.Signal(syscall.SIGTERM))
	<-p.ended
	require.Zero(tb, p.ProcessState.ExitCode(), p.output())
}

func (p *process) dial() (net.Conn, error) {
	return net.Dial("tcp", strings.TrimPrefix(p.url, "http://"))
}

func workersOf(t *testing.T, args ...string) (workers []guid.WorkerInfo) {
	stdout, stderr, status := guidd(append([]string{"workers", "-json"}, args...)...)
	require.Zero(t, status, stderr)
	require.NoError(t, json.Unmarshal([]byte(stdout), &workers))
	return workers
}

func TestNoFlagsServesFromALastingDirectory(t *testing.T) {
	home := emptyHome(t)
	assert.Empty(t, workersOf(t))
	assertEmpty(t, home) // a listing changes nothing

	for range 2 {
		assert.Len(t, start(t, "HOME="+home, "XDG_CONFIG_HOME="+home).ask(t, "POST /v1/ids").IDs, 1)
	}
	assert.Len(t, workersOf(t), 2)
	assert.Empty(t, workersOf(t, "-name", "x/../guidd-messages"))
}

func TestSIGTERMTurnsUnreadyAndFinishesRequests(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	p := start(t, "GUIDD_TOKEN=secret\n")
	conn, err := p.dial()
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	_, err = io.WriteString(conn, "POST /v1/ids HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer secret\r\nTransfer-Encoding: chunked\r\n\r\n")
	require.NoError(t, err)
	assert.Equal(t, http.StatusUnauthorized, p.ask(t, "POST /v1/ids").status)

	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	p.await(t, "GET /readyz", `^503 .*"code":"stopping"`)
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

func TestSIGHUPDrainsAndReleasesEvenIfItComesTwice(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // or else, under nohup, the child would ignore it too
	store := "file:" + t.TempDir()
	p := start(t, "-store", store, "-workers", "3")
	require.NoError(t, p.Process.Signal(syscall.SIGHUP))
	p.await(t, "GET /readyz", "^503 .*stopping")
	require.NoError(t, p.Process.Signal(syscall.SIGHUP))
	<-p.ended
	assert.Zero(t, p.ProcessState.ExitCode())
	assert.Equal(t, guid.WorkerFree, workersOf(t, "-store", store)[0].State)
}

func TestSIGHUPIsIgnoredUnderNohup(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	p := start(t, "SH=trap '' HUP")
	require.NoError(t, p.Process.Signal(syscall.SIGHUP))
	time.Sleep(drainTime / 2)
	assert.Equal(t, http.StatusOK, p.ask(t, "GET /readyz").status)
}

func TestClosedLogDoesNotKeepTheWorker(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	store := "file:" + t.TempDir()
	p := start(t, "-store", store, "-workers", "3")
	require.NoError(t, p.stderr.Close())
	p.terminate(t)
	assert.Equal(t, guid.WorkerFree, workersOf(t, "-store", store)[0].State)
}

func TestSlowAndOversizedRequestsAreCutOff(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	p := start(t)
	conns := map[net.Conn]string{}
	for request, want := range map[string]string{
		"": "^$", "POST /v1/ids HTTP/1.1\r\nHost": "^(HTTP/1.1 40|$)",
		"POST /v1/ids HTTP/1.1\r\nHost: x\r\nContent-Length: 5\r\n\r\n":                      "^HTTP/1.1 400",
		"POST /v1/ids HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000000000\r\n\r\nx":         "^HTTP/1.1 400",
		"GET /healthz HTTP/1.1\r\nHost: x\r\nA: " + strings.Repeat("a", 20<<10) + "\r\n\r\n": "^HTTP/1.1 431",
	} {
		conn, err := p.dial()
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

func TestJSONLogHasNoOtherLine(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	store := "file:" + t.TempDir()
	p := start(t, "-log", "json", "-store", store, "-workers", "1")
	p.terminate(t)
	_, failure, status := guidd("serve", "-log", "json", "-store", store, "-workers", "1", "-layout", "twitter", "-listen", "127.0.0.1:0")
	assert.Equal(t, 1, status)
	var messages string
	for line := range strings.Lines(p.output() + failure) {
		var record struct{ Level, Msg string }
		require.NoError(t, json.Unmarshal([]byte(line), &record), line)
		messages += record.Level + " " + record.Msg + "\n"
	}
	assert.Regexp(t, `(?s)^INFO starting\n.*INFO claimed a worker\n.*\nERROR .*invalid layout`, messages)
}
