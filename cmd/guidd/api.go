package main

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/cli"
)

// An api answers guidd's requests.
type api struct {
	supervisor *supervisor
	token      *[sha256.Size]byte // its hash, so that comparing takes the same time at any length; or nil
	routes     map[string]route
	unknown    route // for any other path; it has no handler
	draining   atomic.Bool
	crowded    atomic.Bool // a connection is waiting for another to close
	limits
}

// A route answers one path. Its handler writes nothing if it returns an error.
type route struct {
	observe observer
	method  string
	handler func(http.ResponseWriter, *http.Request) error
}

const (
	idPath = "/v1/ids/"
	anyID  = idPath + "ID"
)

func newAPI(s *supervisor, token string) *api {
	a := &api{supervisor: s, limits: newLimits(s.layout)}
	if token != "" {
		a.token = new(sha256.Sum256([]byte(token)))
	}
	m := newMetrics(s, a.ready)
	a.unknown = route{observe: m.observer("unknown")}
	a.routes = map[string]route{
		"/v1/ids":  {m.observer("issue"), http.MethodPost, a.issue},
		anyID:      {m.observer("decode"), http.MethodGet, a.decode},
		"/healthz": {m.observer("healthz"), http.MethodGet, probe(func() error { return nil })},
		"/readyz":  {m.observer("readyz"), http.MethodGet, probe(a.ready)},
		"/metrics": {m.observer("metrics"), http.MethodGet, m.serve},
	}
	return a
}

// Headers are set directly from these, which spares each request their allocation.
var noStore, jsonType = []string{"no-store"}, []string{"application/json"}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began, header := time.Now(), w.Header()
	header["Cache-Control"], header["Content-Type"] = noStore, jsonType
	if a.draining.Load() || a.crowded.Load() { // so that no client is about to reuse a connection when it is closed
		header.Set("Connection", "close")
	}
	path := r.URL.Path
	if strings.HasPrefix(path, idPath) && path != idPath {
		path = anyID
	}
	to, known := a.routes[path]
	if !known {
		to = a.unknown
	}
	status, err := http.StatusOK, a.admit(header, r, to)
	if err == nil {
		err = to.handler(w, r)
	}
	if err != nil {
		status = fail(w, err)
	}
	to.observe(status, time.Since(began))
}

func (a *api) admit(header http.Header, r *http.Request, to route) error {
	switch {
	case a.token != nil && strings.HasPrefix(r.URL.Path, "/v1") && !a.authorised(r):
		header.Set("WWW-Authenticate", "Bearer")
		return unauthorized.errorf("/v1 needs the header Authorization: Bearer TOKEN, with the right token")
	case to.handler == nil:
		return notFound.errorf("no such path %.60q; try POST /v1/ids or GET %s", r.URL.Path, anyID)
	case r.Method != to.method && (r.Method != http.MethodHead || to.method != http.MethodGet):
		header.Set("Allow", strings.Replace(to.method, http.MethodGet, "GET, HEAD", 1))
		return methodNotAllowed.errorf("this path takes %s, not %.20q", to.method, r.Method)
	case r.ContentLength != 0:
		if n, err := r.Body.Read(make([]byte, 1)); n > 0 || !errors.Is(err, io.EOF) {
			header.Set("Connection", "close") // in place of reading the rest
			return badRequest.errorf("the request has a body; put count and after in the URL's query")
		}
	}
	return nil
}

func (a *api) authorised(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given := sha256.Sum256([]byte(strings.TrimSpace(token)))
	return subtle.ConstantTimeCompare(given[:], a.token[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

func (a *api) ready() error {
	if a.draining.Load() {
		return stopping.errorf("the server is stopping")
	}
	g, err := a.supervisor.generator()
	if err != nil {
		return err
	}
	return g.Ready()
}

func probe(check func() error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, _ *http.Request) error {
		err := check()
		if err == nil {
			_, _ = w.Write([]byte(`{"ok":true}` + "\n"))
		}
		return err
	}
}

func (a *api) decode(w http.ResponseWriter, r *http.Request) error {
	id, err := guid.Parse(strings.TrimPrefix(r.URL.Path, idPath))
	if err != nil {
		return badRequest.errorf("%w", err)
	}
	answer, err := (&cli.Fields{Layout: a.supervisor.layout, JSON: true}).Append(nil, id)
	if err != nil {
		return badRequest.errorf("%w", err)
	}
	_, _ = w.Write(answer)
	return nil
}
