package sqltest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
)

// A process is one run of a server.
type process struct {
	*os.Process
	log   bytes.Buffer  // may be read once ended is closed
	ended chan struct{} // closed when its children have ended too, since they share the pipe to log
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// Run starts the server again after Kill, on the same port and data, and waits until it has
// recovered. It does nothing to SQLite or to a server that is running.
func (s *Server) Run() {
	s.tb.Helper()
	if s.command == nil || s.process != nil {
		return
	}
	p, cmd := &process{ended: make(chan struct{})}, s.cmd(s.command...)
	cmd.Stdout, cmd.Stderr = &p.log, &p.log
	require.NoError(s.tb, cmd.Start())
	p.Process, s.process = cmd.Process, p
	go func() {
		_ = cmd.Wait()
		close(p.ended)
	}()
	s.await("SELECT true") // no server takes a connection until it has recovered
}

// Kill ends all of the server's processes as a crash would. It does nothing to SQLite.
func (s *Server) Kill() {
	s.tb.Helper()
	if s.process == nil {
		return
	}
	require.NoError(s.tb, killFamily(s.process.Process))
	<-s.process.ended
	s.process = nil
	s.freeSharedMemory()
	s.DB.SetMaxIdleConns(0) // drops the dead connections, which would fail the next statement
	s.DB.SetMaxIdleConns(2)
}

// Remove kills the server and deletes its data now, for a test that goes through many servers.
func (s *Server) Remove() {
	s.Kill()
	_ = s.DB.Close()
	require.NoError(s.tb, os.RemoveAll(s.dir))
}

// makeDir does without TempDir, whose parent is closed to the server's account.
func (s *Server) makeDir() {
	var err error
	s.account, err = serverAccount()
	require.NoError(s.tb, err)
	s.dir, err = os.MkdirTemp("", "sqltest")
	require.NoError(s.tb, err)
	require.NoError(s.tb, s.account.own(s.dir))
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Server) write(name string, lines ...string) {
	require.NoError(s.tb, os.WriteFile(s.path(name), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	require.NoError(s.tb, s.account.own(s.path(name)))
}

func (s *Server) cmd(command ...string) *exec.Cmd {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.SysProcAttr = s.dir, s.account.attributes()
	return cmd
}

// tool runs a program to its end, and returns its output.
func (s *Server) tool(input string, command ...string) string {
	s.tb.Helper()
	cmd := s.cmd(command...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	require.NoError(s.tb, err, "%s\n%s", cmd, out)
	return string(out)
}
