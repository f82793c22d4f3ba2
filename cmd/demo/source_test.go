//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
	"github.com/snowguid/snowguid/internal/redistest"
)

// A process is the demo, printing without end.
type process struct {
	*exec.Cmd
	stdout io.ReadCloser
	stderr *bufio.Reader
}

func endless(t *testing.T, args ...string) process {
	cmd := exec.CommandContext(t.Context(), os.Args[0], append(args, "-n", "1000000000000")...)
	cmd.Env = append(os.Environ(), childEnv+"=1")
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return process{cmd, stdout, bufio.NewReader(stderr)}
}

func firstLine(t *testing.T, r io.Reader) string {
	line, err := bufio.NewReader(r).ReadString('\n')
	require.NoError(t, err)
	return line
}

func (p process) status(t *testing.T) int {
	require.Error(t, p.Wait())
	return p.ProcessState.ExitCode()
}

// released reports whether worker 0 is free, with a mark that has passed.
func released(t *testing.T, dir string) bool {
	store, err := filestore.New(dir, 0, 0)
	require.NoError(t, err)
	now := time.Now()
	lease, err := store.Claim(t.Context(), guid.Standard(), now)
	if err != nil {
		return false
	}
	_, floor, _ := lease.Info()
	require.NoError(t, lease.Release(t.Context(), floor))
	require.WithinRange(t, floor, time.Time{}, time.Now(), "the mark was not lowered")
	return true
}

func TestDemosSideBySideTakeDifferentWorkers(t *testing.T) {
	var workers []string
	for range 3 {
		id := firstLine(t, endless(t, "-layout", "discord").stdout)
		workers = append(workers, strings.Fields(ok(t, id, "decode"))[2])
	}
	slices.Sort(workers)
	assert.Len(t, slices.Compact(workers), 3)
}

func TestDefaultStoreIsNotInTheCache(t *testing.T) {
	_, stderr, status := demo("", "-layout", "instagram")
	require.Zero(t, status)
	assert.Empty(t, stderr)
	lasting, err := os.UserConfigDir()
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(lasting, "snowguid", "instagram", "store"))
}

func TestCtrlCReleasesTheWorkerEvenIfOutputIsBlocked(t *testing.T) {
	dir := t.TempDir()
	p := endless(t, "-state", dir, "-worker", "0")
	firstLine(t, p.stdout)
	_, stderr, status := demo("", "-state", dir, "-worker", "0")
	assert.Contains(t, stderr, "no free worker")
	assert.Equal(t, 1, status)

	require.NoError(t, p.Process.Signal(os.Interrupt))
	for deadline := time.Now().Add(time.Minute); !released(t, dir); time.Sleep(time.Millisecond) {
		require.True(t, time.Now().Before(deadline))
	}
	_, err := io.Copy(io.Discard, p.stdout)
	require.NoError(t, err)
	assert.Equal(t, 130, p.status(t))
}

func TestClosedPipeReleasesTheWorker(t *testing.T) {
	dir := t.TempDir()
	p := endless(t, "-state", dir, "-worker", "0")
	require.NoError(t, p.stdout.Close())
	assert.Contains(t, firstLine(t, p.stderr), "broken pipe")
	assert.Equal(t, 1, p.status(t))
	assert.True(t, released(t, dir))
}

func TestRedisSaysWhyItWaitsAndThenPrints(t *testing.T) {
	server := redistest.Start(t, "")
	server.Do("acl setuser demo on >hunter2 ~* +@all")
	address := "redis://demo:hunter2@" + server.Addr
	p := endless(t, "-redis", address)
	assert.Regexp(t, `waiting for the store.*the store is new.* for=1\d`, firstLine(t, p.stderr))
	require.NoError(t, p.Process.Signal(os.Interrupt))
	assert.Equal(t, 130, p.status(t))

	server.Do("hset snowguid:demo:standard fence 1") // skips the wait
	assert.Equal(t, 10, strings.Count(ok(t, ok(t, "", "-redis", address, "-worker", "9"), "decode"), " worker=9 "))
}

func TestPasswordIsNeverPrinted(t *testing.T) {
	server := redistest.Start(t, "")
	for _, password := range []string{"hunter2", "hunter2%zz", "hunter2/x", "hunter2#x", "hunter2?x", "x@hunter2", "hunter2 x", strings.Repeat("hunter2", 9)} {
		address := "redis://demo:" + password + "@" + server.Addr
		for _, args := range [][]string{{"-redis", address}, {"-redis", address + "/x"}, {address}, {"-n", address}, {"-state", address}, {"decode", address}} {
			stdout, stderr, status := demo("", args...)
			assert.NotContains(t, stdout+stderr, "hunter2", args)
			assert.NotZero(t, status)
		}
	}
}
