package sqltest

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/internal/testserver"
)

// A Clock is the wall clock that one server sees, through libfaketime. The host's is left alone.
type Clock struct{ server *Server }

// FakeClock restarts the server on a clock of its own, which starts at the host's time. Let no
// timeout expire in a busy session: its signal handler reads the clock, which crashes libfaketime.
func (s *Server) FakeClock() Clock {
	s.tb.Helper()
	libraries, _ := filepath.Glob("/usr/lib/*/faketime/libfaketime.so.1")
	if len(libraries) == 0 {
		testserver.Find(s.tb, "apt-get install libfaketime", "libfaketime.so.1") // skips or fails
	}
	s.command = append([]string{
		"env", "LD_PRELOAD=" + libraries[0], "FAKETIME_TIMESTAMP_FILE=" + s.path("offset"),
		"FAKETIME_NO_CACHE=1", "FAKETIME_DONT_FAKE_MONOTONIC=1", "NO_FAKE_STAT=1",
	}, s.command...)
	c := Clock{s}
	c.Crash(0)
	return c
}

// Set steps the clock to the host's time plus offset.
func (c Clock) Set(offset time.Duration) {
	s := c.server
	s.write("offset.new", fmt.Sprintf("%+f", offset.Seconds()))
	require.NoError(s.tb, os.Rename(s.path("offset.new"), s.path("offset")))
}

// Crash kills the server, sets the clock while it is down, and runs it again.
func (c Clock) Crash(offset time.Duration) {
	s := c.server
	s.tb.Helper()
	s.Kill()
	c.Set(offset)
	s.Run()
	// libfaketime removes these only at a clean exit, and a running server has no more use for their names.
	for _, name := range []string{"faketime_shm_", "sem.faketime_sem_"} {
		_ = os.Remove(fmt.Sprint("/dev/shm/", name, s.process.Pid))
	}
}
