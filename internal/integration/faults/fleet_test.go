//go:build unix

package faults

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

const patience = 40 * time.Second // how long a test waits for anything

// previous tests a rolling upgrade. Build it in a checkout of the earlier release, with "go test -c".
var previous = flag.String("previous", "", "this package's test binary from an earlier release, which every second child runs")

// A fleet is a test's child processes. When the test ends, it checks all their IDs.
type fleet struct {
	t       *testing.T
	holders []*holder
}

func newFleet(t *testing.T) *fleet {
	t.Parallel()
	return &fleet{t: t}
}

// A holder is one child process.
type holder struct {
	t     *testing.T
	cmd   *exec.Cmd
	stdin io.WriteCloser
	ended chan struct{}

	mu    sync.Mutex
	ids   []guid.ID
	lines []string // all other output
}

// spawn starts a child and does not wait for it.
func (f *fleet) spawn(c config) *holder {
	if len(f.holders) == 0 {
		f.t.Cleanup(f.check) // after the test's directories and servers, so that it runs before they go
	}
	text, err := json.Marshal(c)
	require.NoError(f.t, err)
	program := os.Args[0]
	if *previous != "" && len(f.holders)%2 == 0 {
		program = *previous
	}
	h := &holder{t: f.t, cmd: exec.Command(program), ended: make(chan struct{})}
	h.cmd.Env = append(os.Environ(), childEnv+"="+string(text), "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	h.cmd.Stderr = os.Stderr
	h.stdin, err = h.cmd.StdinPipe()
	require.NoError(f.t, err)
	stdout, err := h.cmd.StdoutPipe()
	require.NoError(f.t, err)
	require.NoError(f.t, h.cmd.Start())
	f.holders = append(f.holders, h)
	go func() {
		for out := bufio.NewScanner(stdout); out.Scan(); {
			h.mu.Lock()
			if id, err := guid.Parse(out.Text()); err == nil {
				h.ids = append(h.ids, id)
			} else {
				h.lines = append(h.lines, out.Text())
			}
			h.mu.Unlock()
		}
		_ = h.cmd.Wait()
		close(h.ended)
	}()
	return h
}

// start starts a child and waits until it has issued some IDs.
func (f *fleet) start(c config) *holder {
	h := f.spawn(c)
	h.awaitLine("ready")
	if !c.Idle {
		h.progress()
	}
	return h
}

// refused starts a child and expects its Acquire to fail with an error that contains cause.
func (f *fleet) refused(c config, cause string) {
	h := f.spawn(c)
	h.await("an answer", func() bool { return len(h.lines) > 0 })
	require.Contains(f.t, h.output()[0], cause)
}

func (f *fleet) check() {
	var all, ticks []guid.ID // ticks has the ID with sequence 0, once for each process that used it
	for _, h := range f.holders {
		h.kill()
		assert.LessOrEqual(f.t, h.cmd.ProcessState.ExitCode(), 1, "a child crashed: %s", h.report())
		assert.True(f.t, slices.IsSorted(h.ids), "a holder's IDs decreased")
		all = append(all, h.ids...)
		own := make([]guid.ID, len(h.ids))
		for i, id := range h.ids {
			own[i] = id &^ (1<<layout().SequenceBits - 1)
		}
		ticks = append(ticks, slices.Compact(own)...)
	}
	duplicates, shared := repeats(all), repeats(ticks)
	f.t.Logf("%d processes, %d IDs, %d duplicates, %d ticks of a worker shared", len(f.holders), len(all), duplicates, shared)
	assert.Zero(f.t, duplicates, "duplicate IDs")
	// Ticks that start at random sequence numbers would hide most of these from the count above.
	assert.Zero(f.t, shared, "two processes used one worker in one tick")
}

func repeats(ids []guid.ID) int {
	slices.Sort(ids)
	return len(ids) - len(slices.Compact(ids))
}

// await waits for a condition on the holder's output.
func (h *holder) await(what string, done func() bool) {
	for deadline, ended := time.Now().Add(patience), false; ; {
		h.mu.Lock()
		ok := done()
		h.mu.Unlock()
		if ok {
			return
		}
		if ended || time.Now().After(deadline) {
			require.FailNow(h.t, "a child never gave "+what, h.report())
		}
		select {
		case <-h.ended:
			ended = true
		case <-time.After(2 * ms):
		}
	}
}

func (h *holder) awaitLine(part string) {
	h.await(part, func() bool {
		return slices.ContainsFunc(h.lines, func(line string) bool { return strings.Contains(line, part) })
	})
}

func (h *holder) output() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.lines)
}

func (h *holder) issued() []guid.ID {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.ids
}

// progress waits for 40 more IDs.
func (h *holder) progress() {
	want := len(h.issued()) + 40
	h.await("more IDs", func() bool { return len(h.ids) >= want })
}

// outlast waits for an ID stamped more than d from now.
func (h *holder) outlast(d time.Duration) {
	want := layout().MinID(time.Now().Add(d))
	h.await("a late enough ID", func() bool { return len(h.ids) > 0 && h.ids[len(h.ids)-1] > want })
}

// worker returns the worker of the latest ID.
func (h *holder) worker() int64 {
	ids := h.issued()
	parts, err := layout().Decode(ids[len(ids)-1])
	require.NoError(h.t, err)
	return parts.Worker
}

func (h *holder) requireNoFailedCall() { require.Equal(h.t, []string{"ready"}, h.output()) }

// requireAfter checks that all of h's IDs are larger than all of earlier's.
func (h *holder) requireAfter(earlier *holder) {
	require.Greater(h.t, h.issued()[0], slices.Max(earlier.issued()))
}

func (h *holder) tell(command string) {
	_, err := io.WriteString(h.stdin, command+"\n")
	require.NoError(h.t, err)
	h.awaitLine("did " + command)
}

func (h *holder) freeze() { h.signal(syscall.SIGSTOP) }
func (h *holder) thaw()   { h.signal(syscall.SIGCONT) }

// signal fails the test if the child has ended, and says how it did.
func (h *holder) signal(s syscall.Signal) {
	if err := h.cmd.Process.Signal(s); err != nil {
		h.kill() // waits for the rest of its output
		require.FailNow(h.t, fmt.Sprintf("signal %q: %v", s, err), h.report())
	}
}

func (h *holder) hasEnded() bool {
	select {
	case <-h.ended:
		return true
	default:
		return false
	}
}

// report gives the child's exit status or signal, and its last words. A panic goes to the test's stderr.
func (h *holder) report() string {
	state, lines := "still running", h.output()
	if h.hasEnded() {
		state = h.cmd.ProcessState.String()
	}
	return fmt.Sprintf("child %d: %s, after %d IDs; its last words: %v", h.cmd.Process.Pid, state, len(h.issued()), lines[max(0, len(lines)-3):])
}

func (h *holder) kill() {
	_ = h.cmd.Process.Kill()
	<-h.ended
}

func (h *holder) close() {
	require.NoError(h.t, h.stdin.Close())
	<-h.ended
	require.Zero(h.t, h.cmd.ProcessState.ExitCode(), h.report())
}
