package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/stepclock"
)

const childEnv = "SNOWGUID_RUN"

// TestMain lets tests run guidd, or a server to compare it with, as a process.
func TestMain(m *testing.M) {
	switch role := os.Getenv(childEnv); role {
	case "guidd":
		main()
	case "stepped":
		runOnSteppedClock()
	case "bare", "timed":
		serveConstant(role == "timed")
	}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "GUIDD_") {
			_ = os.Unsetenv(name)
		}
	}
	_ = flag.Set("test.parallel", "6") // these tests mostly wait
	m.Run()
}

// runOnSteppedClock is main, on a clock that steps by each duration on standard input.
func runOnSteppedClock() {
	wall := stepclock.New(clock.New(), 0)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			step, _ := time.ParseDuration(lines.Text())
			wall.Step(step)
		}
	}()
	os.Exit(run(os.Args[1:], os.Stdout, os.Stderr, wall))
}

// skipIfShort is for a test that waits or runs a slow program. One that starts with a server is skipped there.
func skipIfShort(tb testing.TB) {
	if testing.Short() {
		tb.Skip("too slow for -short")
	}
}

// apiOn returns the API of a guidd that holds g.
func apiOn(g *guid.GUID, token string) *api {
	s := newSupervisor(nil, g.Layout(), clock.New(), slog.New(slog.DiscardHandler))
	s.install(g)
	return newAPI(s, token)
}

// guidd runs a command that ends by itself.
func guidd(args ...string) (stdout, stderr string, status int) {
	var out, errs bytes.Buffer
	status = run(args, &out, &errs, clock.New())
	return out.String(), errs.String(), status
}

// A process is a running guidd serve.
type process struct {
	*exec.Cmd
	url    string
	stdin  io.Writer
	stderr io.Closer
	ended  chan struct{}

	mu  sync.Mutex
	log strings.Builder
}

var serving = regexp.MustCompile(`serving\W+address\W+([\d.:]+)`)

// start is launch, and waits until guidd is ready.
func start(tb testing.TB, args ...string) *process {
	p := launch(tb, args...)
	p.await(tb, "GET /readyz", "^200")
	return p
}

// launch runs guidd serve on a free port, in a home of its own, and waits until it listens.
// Arguments with an upper-case name, like A=b, go to its environment. SH=c runs the shell command c first.
func launch(tb testing.TB, args ...string) *process {
	home := tb.TempDir()
	command := []string{os.Args[0], "serve", "-listen", "127.0.0.1:0"}
	env := append(os.Environ(), childEnv+"=guidd", "HOME="+home, "XDG_CONFIG_HOME="+home, "AppData="+home, "GORACE=atexit_sleep_ms=0")
	for _, arg := range args {
		switch name, value, ok := strings.Cut(arg, "="); {
		case name == "SH":
			command = append([]string{"sh", "-c", value + `; exec "$@"`, "sh"}, command...)
		case ok && name == strings.ToUpper(name):
			env = append(env, arg)
		default:
			command = append(command, arg)
		}
	}
	p := &process{Cmd: exec.Command(command[0], command[1:]...), ended: make(chan struct{})}
	stdin, err := p.StdinPipe()
	require.NoError(tb, err)
	stderr, err := p.StderrPipe()
	require.NoError(tb, err)
	p.Env, p.stdin, p.stderr = env, stdin, stderr
	require.NoError(tb, p.Start())
	tb.Cleanup(p.kill)
	address := make(chan string, 1)
	go func() {
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			p.mu.Lock()
			p.log.WriteString(lines.Text() + "\n")
			p.mu.Unlock()
			if m := serving.FindStringSubmatch(lines.Text()); m != nil {
				address <- m[1]
			}
		}
		_ = p.Wait()
		close(address)
		close(p.ended)
	}()
	found, ok := <-address
	require.True(tb, ok, "guidd ended: %s", p.output())
	p.url = "http://" + found
	return p
}

// await repeats a request until its status and text, with a space between them, match a pattern.
func (p *process) await(tb testing.TB, request, pattern string) answer {
	tb.Helper()
	for began, want := time.Now(), regexp.MustCompile(pattern); ; time.Sleep(20 * time.Millisecond) {
		got := p.ask(tb, request)
		if want.MatchString(fmt.Sprint(got.status, " ", got.text)) {
			return got
		}
		require.Less(tb, time.Since(began), time.Minute, "%s never matched %s: %s\n%s", request, pattern, got.text, p.output())
	}
}

func (p *process) metric(tb testing.TB, name string) float64 {
	return figure(tb, []byte(p.ask(tb, "GET /metrics").text), `\n`+name+` (\S+)`)
}

func (p *process) awaitMetric(tb testing.TB, name string, reached func(float64) bool) {
	tb.Helper()
	for began := time.Now(); !reached(p.metric(tb, name)); time.Sleep(20 * time.Millisecond) {
		require.Less(tb, time.Since(began), time.Minute, p.output())
	}
}

func (p *process) awaitLog(tb testing.TB, pattern string) {
	tb.Helper()
	require.EventuallyWithT(tb, func(c *assert.CollectT) { assert.Regexp(c, pattern, p.output()) }, time.Minute, 20*time.Millisecond)
}

// step moves the clock of a process whose role is "stepped".
func (p *process) step(tb testing.TB, d time.Duration) {
	_, err := fmt.Fprintln(p.stdin, d)
	require.NoError(tb, err)
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

func (p *process) kill() {
	_ = p.Process.Kill()
	<-p.ended
}

// An answer is any of the server's.
type answer struct {
	status int
	header http.Header
	text   string
	IDs    []guid.ID
	Error  string
	Code   string
}

func read(tb testing.TB, response *http.Response) answer {
	text, err := io.ReadAll(response.Body)
	require.NoError(tb, err)
	require.NoError(tb, response.Body.Close())
	a := answer{status: response.StatusCode, header: response.Header, text: string(text)}
	require.Equal(tb, "no-store", a.header.Get("Cache-Control"))
	if a.header.Get("Content-Type") == "application/json" {
		require.NoError(tb, json.Unmarshal(text, &a), a.text)
	}
	return a
}

// ask sends a request, like "GET /readyz", straight to a handler.
func ask(t *testing.T, h http.Handler, request string, edits ...func(*http.Request)) answer {
	method, target, _ := strings.Cut(request, " ")
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), method, target, nil)
	for _, edit := range edits {
		edit(r)
	}
	h.ServeHTTP(w, r)
	return read(t, w.Result())
}

// ask sends a request over the network.
func (p *process) ask(tb testing.TB, request string) answer {
	method, target, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, p.url+target, nil)
	require.NoError(tb, err)
	r.Close = true // a connection that was kept could lead to an earlier process on this port
	response, err := http.DefaultClient.Do(r)
	require.NoError(tb, err, p.output())
	return read(tb, response)
}

// figure returns the number that a pattern captures.
func figure(tb testing.TB, text []byte, pattern string) float64 {
	m := regexp.MustCompile(pattern).FindSubmatch(text)
	require.NotNil(tb, m, string(text))
	n, err := strconv.ParseFloat(string(m[1]), 64)
	require.NoError(tb, err)
	return n
}
