// Package redistest runs real redis-server processes on loopback for tests.
//
// SNOWGUID_REDIS_SERVER names a binary to run in place of the one on PATH, such as valkey-server.
package redistest

import (
	"cmp"
	"context"
	"crypto/rand"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/internal/redisclient"
	"github.com/snowguid/snowguid/internal/testserver"
)

func init() { redisclient.Silence() }

// Server is one redis-server. It stops when its test ends.
type Server struct {
	Addr, Port string
	Client     *redis.Client // for the test's own commands
	Dir        string
	tb         testing.TB
	program    string
	args       []string
	cmd        *exec.Cmd
}

// Start starts a server that saves nothing unless told to, with config as extra lines of its
// configuration and args on its command line. Under -short it skips the test. Without redis-server
// it skips it too, or fails it if SNOWGUID_NO_SKIP is set.
func Start(tb testing.TB, config string, args ...string) *Server {
	s := &Server{Port: testserver.FreePort(tb), Dir: tb.TempDir(), tb: tb, program: program(tb)}
	s.Addr = "127.0.0.1:" + s.Port
	file := filepath.Join(s.Dir, "redis.conf")
	require.NoError(tb, os.WriteFile(file, []byte("bind 127.0.0.1\nport "+s.Port+"\n"+config+"\n"), 0o600))
	s.args = append([]string{file}, args...)
	if len(args) == 0 {
		s.args = append(s.args, "--save", "", "--repl-diskless-sync-delay", "0")
	}
	s.Client = s.NewClient()
	tb.Cleanup(s.Kill)
	s.Run()
	return s
}

func program(tb testing.TB) string {
	if testing.Short() {
		tb.Skip("-short runs no Redis server")
	}
	return testserver.Find(tb, "apt-get install redis-server, or brew install redis",
		cmp.Or(os.Getenv("SNOWGUID_REDIS_SERVER"), "redis-server"))
}

// NewClient returns a client with default settings, which is closed when the test ends.
func (s *Server) NewClient() *redis.Client {
	c := redis.NewClient(&redis.Options{Addr: s.Addr})
	s.tb.Cleanup(func() { _ = c.Close() })
	return c
}

// Run starts the server again after Kill, from whatever snapshot it has saved.
func (s *Server) Run() {
	s.cmd = exec.Command(s.program, s.args...)
	s.cmd.Dir = s.Dir
	require.NoError(s.tb, s.cmd.Start())
	require.Eventually(s.tb, func() bool {
		conn, err := net.Dial("tcp", s.Addr)
		return err == nil && conn.Close() == nil
	}, 20*time.Second, 2*time.Millisecond)
	s.Await("ping", "PONG")
}

// Kill ends the server as a crash would.
func (s *Server) Kill() {
	if s.cmd != nil && s.cmd.Process != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
	}
	s.cmd = nil
}

func (s *Server) command(line string) *redis.Cmd {
	var args []any // what go-redis takes
	for word := range strings.FieldsSeq(line) {
		args = append(args, word)
	}
	return s.Client.Do(context.Background(), args...)
}

// Do runs a command whose words are separated by spaces.
func (s *Server) Do(line string) { require.NoError(s.tb, s.command(line).Err(), line) }

// Await repeats a command until its reply contains want.
func (s *Server) Await(line, want string) {
	require.Eventually(s.tb, func() bool { return strings.Contains(s.command(line).String(), want) },
		30*time.Second, 10*time.Millisecond, "%s never gave %q", line, want)
}

// Follow makes s a replica of primary, and waits for the copy.
func (s *Server) Follow(primary *Server) {
	s.Do("replicaof 127.0.0.1 " + primary.Port)
	s.Await("info replication", "master_link_status:up")
}

// AwaitCopy waits until replica has all that s has been sent so far.
func (s *Server) AwaitCopy(replica *Server) {
	marker := rand.Text()
	s.Do("set redistest:copied " + marker)
	replica.Await("get redistest:copied", marker)
}
