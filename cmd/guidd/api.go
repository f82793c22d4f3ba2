package main

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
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
	g        *guid.GUID
	layout   guid.Layout
	token    *[sha256.Size]byte // its hash, so that comparing takes the same time at any length; or nil
	routes   map[string]route
	metrics  *metrics
	draining atomic.Bool
	limits
}

// A route answers one path. Its handler writes nothing if it returns an error.
type route struct {
	label   string // for metrics
	method  string
	handler func(http.ResponseWriter, *http.Request) error
}

const (
	idPath       = "/v1/ids/"
	statusHungUp = 499 // as nginx counts a client who left before the answer
)

func newAPI(g *guid.GUID, token string) *api {
	a := &api{g: g, layout: g.Layout(), limits: newLimits(g.Layout())}
	if token != "" {
		a.token = new(sha256.Sum256([]byte(token)))
	}
	a.metrics = newMetrics(g, a.ready)
	a.routes = map[string]route{
		"/v1/ids":  {"issue", http.MethodPost, a.issue},
		idPath:     {"decode", http.MethodGet, a.decode},
		"/healthz": {"healthz", http.MethodGet, probe(func() error { return nil })},
		"/readyz":  {"readyz", http.MethodGet, probe(a.ready)},
		"/metrics": {"metrics", http.MethodGet, a.metrics.serve},
	}
	return a
}

// A refusal is an error that is the client's doing. Any other is answered with 503.
type refusal struct {
	status int
	error
}

func badRequest(format string, args ...any) error {
	return refusal{http.StatusBadRequest, fmt.Errorf(format, args...)}
}

// Headers are set directly from these, which spares each request their allocation.
var noStore, jsonType = []string{"no-store"}, []string{"application/json"}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began, header := time.Now(), w.Header()
	header["Cache-Control"], header["Content-Type"] = noStore, jsonType
	if a.draining.Load() { // so that no client is about to reuse a connection when it is closed
		header.Set("Connection", "close")
	}
	path := r.URL.Path
	if strings.HasPrefix(path, idPath) {
		path = idPath
	}
	to, status := a.routes[path], http.StatusOK
	err := a.admit(header, r, to)
	if err == nil {
		err = to.handler(w, r)
	}
	if errors.Is(err, context.Canceled) {
		err = refusal{statusHungUp, err}
	}
	if err != nil {
		status = fail(w, err)
	}
	a.metrics.observe(to.label, status, time.Since(began))
}

func (a *api) admit(header http.Header, r *http.Request, to route) error {
	switch {
	case a.token != nil && strings.HasPrefix(r.URL.Path, "/v1") && !a.authorised(r):
		header.Set("WWW-Authenticate", "Bearer")
		return refusal{http.StatusUnauthorized, errors.New("/v1 needs the header Authorization: Bearer TOKEN, with the right token")}
	case to.handler == nil:
		return refusal{http.StatusNotFound, fmt.Errorf("no such path %.60q; try POST /v1/ids", r.URL.Path)}
	case r.Method != to.method && (r.Method != http.MethodHead || to.method != http.MethodGet):
		header.Set("Allow", to.method)
		return refusal{http.StatusMethodNotAllowed, fmt.Errorf("this path takes %s, not %.20q", to.method, r.Method)}
	case r.ContentLength != 0:
		if n, err := r.Body.Read(make([]byte, 1)); n > 0 || !errors.Is(err, io.EOF) {
			header.Set("Connection", "close") // in place of reading the rest
			return badRequest("the request has a body; put count and after in the URL's query")
		}
	}
	return nil
}

func (a *api) authorised(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given := sha256.Sum256([]byte(strings.TrimSpace(token)))
	return subtle.ConstantTimeCompare(given[:], a.token[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

func fail(w http.ResponseWriter, err error) (status int) {
	if r, ok := errors.AsType[refusal](err); ok {
		status = r.status
	} else {
		status = http.StatusServiceUnavailable
		retry := time.Second
		if rollback, ok := errors.AsType[*guid.RollbackError](err); ok {
			retry += min(rollback.Behind, time.Minute) // by then somebody may have mended the clock
		}
		w.Header().Set("Retry-After", fmt.Sprint(int(retry.Seconds())))
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": err.Error()})
	return status
}

func (a *api) ready() error {
	if a.draining.Load() {
		return errors.New("the server is stopping")
	}
	return a.g.Ready()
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
		return badRequest("%w", err)
	}
	answer, err := (&cli.Fields{Layout: a.layout, JSON: true}).Append(nil, id)
	if err != nil {
		return badRequest("%w", err)
	}
	_, _ = w.Write(answer)
	return nil
}
