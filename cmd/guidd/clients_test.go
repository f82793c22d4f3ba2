//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/sqltest"
	"github.com/snowguid/snowguid/internal/testserver"
)

// A caller is a program that uses one of the documented clients.
type caller struct {
	in  io.Writer
	out *bufio.Reader
}

func forEachClient(t *testing.T, test func(t *testing.T, call func(token string, hosts ...*process) caller)) {
	skipIfShort(t)
	t.Parallel()
	for program, file := range map[string]string{"node": "testdata/caller.mjs", "python3": "testdata/caller.py"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			test(t, func(token string, hosts ...*process) caller {
				cmd := exec.CommandContext(t.Context(), testserver.Find(t, "install it", program), file, token)
				for i, p := range hosts {
					cmd.Args = append(cmd.Args, p.url+strings.Repeat("/", i%2)) // a host may end in a slash
				}
				cmd.Env, cmd.Stderr = append(os.Environ(), "no_proxy=*"), t.Output()
				in, err := cmd.StdinPipe()
				require.NoError(t, err)
				out, err := cmd.StdoutPipe()
				require.NoError(t, err)
				require.NoError(t, cmd.Start())
				t.Cleanup(func() { _, _ = in.Close(), cmd.Wait() })
				return caller{in, bufio.NewReader(out)}
			})
		})
	}
}

// ids returns the client's IDs, or an error that begins with its error's code.
func (c caller) ids(count int, after guid.ID) (ids []guid.ID, err error) {
	_, _ = fmt.Fprintln(c.in, count, after) // if it has ended, reading fails too
	line, err := c.out.ReadString('\n')
	for word := range strings.FieldsSeq(line) {
		id, err := guid.Parse(word)
		if err != nil {
			return nil, errors.New(line)
		}
		ids = append(ids, id)
	}
	return ids, err
}

func TestClientsLoseNoRequestInARollingRestart(t *testing.T) {
	forEachClient(t, func(t *testing.T, call func(string, ...*process) caller) {
		store := sqltest.Postgres(t).DSN()
		startOn := func(address string) *process {
			return start(t, "GUIDD_TOKEN=secret", "-store", store, "-listen", address)
		}
		hosts := []*process{startOn("127.0.0.1:" + testserver.FreePort(t)), startOn("127.0.0.1:" + testserver.FreePort(t))}
		c := call("secret", hosts...)

		var requests atomic.Int64
		var over atomic.Bool
		var load sync.WaitGroup
		defer load.Wait()
		defer over.Store(true)
		load.Go(func() {
			for last := guid.ID(0); !over.Load(); requests.Add(1) {
				ids, err := c.ids(3, last)
				if !assert.Len(t, ids, 3, "%v", err) || !assert.IsIncreasing(t, append([]guid.ID{last}, ids...)) {
					return
				}
				last = ids[2]
			}
		})
		awaitLoad := func() {
			want := requests.Load() + 20
			require.Eventually(t, func() bool { return requests.Load() > want || t.Failed() }, time.Minute, 10*time.Millisecond)
		}
		for round := range 4 {
			awaitLoad()
			old := hosts[round%2]
			old.terminate(t)
			awaitLoad()
			hosts[round%2] = startOn(strings.TrimPrefix(old.url, "http://"))
		}
		t.Logf("%d requests through 4 restarts", requests.Load())
	})
}

// freeze returns once the process has stopped. Its port still takes connections.
func (p *process) freeze(t *testing.T) {
	require.NoError(t, p.Process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(p.Process.Pid, nil, syscall.WUNTRACED, nil)
	require.NoError(t, err)
}

func TestClientsPassOverAHostThatCannotAnswer(t *testing.T) {
	forEachClient(t, func(t *testing.T, call func(string, ...*process) caller) {
		args := []string{"GUIDD_TOKEN=secret", "-store", "file:" + t.TempDir(), "-workers", "1"}
		first := start(t, args...)
		unready, frozen := launch(t, args...), start(t)
		frozen.freeze(t)
		// To a host whose IDs count from a later epoch, every ID of the others is from the future.
		behind := start(t, "-layout", "epoch=2020-01-01T00:00:00Z tick=1ms bits=time:41,worker:10,sequence:12")
		last := start(t, "-workers", "2")
		now := guid.Standard().MinID(time.Now())
		require.Equal(t, "future_after", behind.ask(t, "POST /v1/ids?after="+now.String()).Code)

		// The client begins anywhere, but has only one host to settle on. From there it must go round the rest.
		c := call("secret", first, unready, frozen, behind, last)
		workerUnless := func(stopped *process) int64 {
			stopped.freeze(t)
			defer func() { require.NoError(t, stopped.Process.Signal(syscall.SIGCONT)) }()
			ids, err := c.ids(2, now)
			require.NoError(t, err)
			require.Less(t, ids[0], ids[1], "no digit is lost")
			parts, err := guid.Standard().Decode(ids[0])
			require.NoError(t, err)
			return parts.Worker
		}
		assert.EqualValues(t, 1, workerUnless(last))
		assert.EqualValues(t, 2, workerUnless(first))

		_, err := call("wrong", first).ids(1, 0)
		require.ErrorContains(t, err, "unauthorized: ")
		assert.InDelta(t, 1, first.metric(t, `guidd_http_requests_total{code="401",route="issue"}`), 0, "it is not repeated")
	})
}
