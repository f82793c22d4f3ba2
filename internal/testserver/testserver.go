// Package testserver finds programs and ports for tests that run real servers.
package testserver

import (
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// Find returns the absolute path of the first of programs that is installed. If none is, it skips
// the test, or fails it if SNOWGUID_NO_SKIP is set; help says how to install one.
// Under -short it always skips, so that those runs start no server.
func Find(tb testing.TB, help string, programs ...string) string {
	tb.Helper()
	if testing.Short() {
		tb.Skip("it needs " + programs[0] + ", which -short leaves out")
	}
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			path, err = filepath.Abs(path) // servers run in directories of their own
			require.NoError(tb, err)
			return path
		}
	}
	missing := programs[0] + " was not found: " + help
	if os.Getenv("SNOWGUID_NO_SKIP") != "" {
		tb.Fatal(missing)
	}
	tb.Skip(missing)
	return ""
}

// FreePort returns a loopback TCP port that is the test's until it ends, even while its server is
// down. The port lies below the range that outgoing connections draw from, and the UDP port of the
// same number is held as a lock against other tests, in this process or another.
func FreePort(tb testing.TB) string {
	tb.Helper()
	for range 200 {
		port := strconv.Itoa(10_000 + rand.N(20_000))
		lock, err := net.ListenPacket("udp", "127.0.0.1:"+port)
		if err != nil {
			continue
		}
		tb.Cleanup(func() { _ = lock.Close() })
		if l, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			require.NoError(tb, l.Close())
			return port
		}
	}
	tb.Fatal("no free port")
	return ""
}
