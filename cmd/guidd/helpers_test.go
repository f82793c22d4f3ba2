package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

const childEnv = "SNOWGUID_RUN"

// TestMain lets tests run guidd, or a server to compare it with, as a process.
func TestMain(m *testing.M) {
	switch role := os.Getenv(childEnv); role {
	case "guidd":
		main()
	case "bare", "timed":
		serveConstant(role == "timed")
	}
	_, _ = os.Unsetenv("GUIDD_STORE"), os.Unsetenv("GUIDD_TOKEN")
	m.Run()
}

// guidd runs a command that ends by itself.
func guidd(args ...string) (stdout, stderr string, status int) {
	var out, errs bytes.Buffer
	status = run(args, &out, &errs)
	return out.String(), errs.String(), status
}

// A process is a running guidd serve.
type process struct {
	*exec.Cmd
	url    string
	stderr io.Closer
	ended  chan struct{}

	mu  sync.Mutex
	log strings.Builder
}

var serving = regexp.MustCompile(`serving address=(\S+)`)

// start runs guidd serve on a free port, in a home of its own, and waits until it is up.
// Arguments with an upper-case name, like A=b, go to its environment.
func start(tb testing.TB, args ...string) *process {
	home := tb.TempDir()
	p := &process{Cmd: exec.Command(os.Args[0], "serve", "-listen", "127.0.0.1:0"), ended: make(chan struct{})}
	p.Env = append(os.Environ(), childEnv+"=guidd", "HOME="+home, "XDG_CONFIG_HOME="+home, "AppData="+home, "GORACE=atexit_sleep_ms=0")
	for _, arg := range args {
		if name, _, ok := strings.Cut(arg, "="); ok && name == strings.ToUpper(name) {
			p.Env = append(p.Env, arg)
		} else {
			p.Args = append(p.Args, arg)
		}
	}
	stderr, err := p.StderrPipe()
	require.NoError(tb, err)
	p.stderr = stderr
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
		close(p.ended)
	}()
	select {
	case found := <-address:
		p.url = "http://" + found
	case <-p.ended:
		require.FailNow(tb, "guidd ended", p.output())
	}
	return p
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
	response, err := http.DefaultClient.Do(r)
	require.NoError(tb, err)
	return read(tb, response)
}
