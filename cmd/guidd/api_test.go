package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/guidtest"
	"github.com/snowguid/snowguid/internal/stepclock"
)

func TestIssuesAndDecodes(t *testing.T) {
	a := apiOn(guidtest.New(t), "")
	assert.JSONEq(t, `{"ids":["1138126255816704000"]}`, ask(t, a, "POST /v1/ids").text)
	last := guid.ID(1138126255816704000)
	for _, count := range []int{1, 2, maxSmall, maxSmall + 1, maxCount} {
		for _, after := range []guid.ID{0, 5} {
			got := ask(t, a, fmt.Sprintf("POST /v1/ids?count=%d&after=%d", count, after))
			require.Len(t, got.IDs, count)
			require.IsIncreasing(t, append([]guid.ID{last}, got.IDs...))
			last = got.IDs[count-1]
		}
	}
	assert.JSONEq(t, `{"id":"9064240476324302","time":"2017-06-21T09:10:38.585Z","worker":0,"sequence":462}`,
		ask(t, a, "GET /v1/ids/9064240476324302").text)
}

func TestBadRequestNamesItsCauseAndIssuesNothing(t *testing.T) {
	g := guidtest.New(t, guid.WithLayout(guid.JSSafe()))
	a := apiOn(g, "")
	for request, want := range map[string]string{
		"POST /v1/ids?count=0": "400 bad_request count", "POST /v1/ids?count=10001": "400 .*1 to 10000", "POST /v1/ids?count=": "400 bad_request count",
		"POST /v1/ids?count=1e3": `400 bad_request count "1e3"`, "POST /v1/ids?count=1&count=2": "400 .*more than once",
		"POST /v1/ids?cuont=2": `400 bad_request unknown parameter "cuont"`, "POST /v1/ids?count=%zz": "400 bad_request the query",
		"POST /v1/ids?after=-1": "400 bad_request after: .*negative", "POST /v1/ids?after=1.27e18": "400 bad_request after: .*not a decimal",
		"POST /v1/ids?after=9223372036854775807": "400 future_after .*from the future",
		"GET /v1/ids/x":                          "400 .*invalid ID", "GET /v1/ids/1541815603606036480": "400 .*53 bits",
		"GET /v1/ids": "405 method_not_allowed this path takes POST", "DELETE /v1/ids/1": "405 .*GET", "POST /metrics": "405 .*GET",
		"GET /": "404 not_found no such path", "POST /v1/ids/": "404 .*try POST /v1/ids ", "GET /v1/ids/": "404 ", "GET /<b>%0a" + strings.Repeat("x", 5000): `404 not_found no such path "/<b>\\n`,
	} {
		got := ask(t, a, request)
		assert.Regexp(t, "^"+want, fmt.Sprint(got.status, " ", got.Code, " ", got.Error), request)
		assert.Less(t, len(got.text), 200)
		assert.NotContains(t, got.text, "<")
	}
	for request, want := range map[string]string{"GET /v1/ids": "POST", "POST /v1/ids/1": "GET, HEAD", "PUT /readyz": "GET, HEAD", "HEAD /readyz": "", "GET /": ""} {
		assert.Equal(t, want, ask(t, a, request).header.Get("Allow"), request)
	}
	got := ask(t, a, "POST /v1/ids", func(r *http.Request) { r.ContentLength, r.Body = -1, io.NopCloser(strings.NewReader("count=5")) })
	assert.Contains(t, got.Error, "has a body")
	assert.Zero(t, g.Stats().Issued)
	assert.Len(t, ask(t, a, "POST /v1/ids", func(r *http.Request) { r.ContentLength = -1 }).IDs, 1, "an empty chunked body is none")
}

func TestTokenGuardsOnlyV1(t *testing.T) {
	a := apiOn(guidtest.New(t), "hunter2")
	for header, want := range map[string]int{
		"": 401, "Bearer": 401, "Bearer hunter": 401, "Bearer hunter22": 401, "Basic hunter2": 401, "Bearer hunter2": 200, "bearer hunter2": 200,
	} {
		for _, request := range []string{"POST /v1/ids", "GET /v1/ids/1"} {
			got := ask(t, a, request, func(r *http.Request) { r.Header.Set("Authorization", header) })
			assert.Equal(t, want, got.status, header)
			assert.Equal(t, want == 401, got.Code == "unauthorized")
			assert.NotContains(t, got.text, "hunter")
		}
	}
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		assert.Equal(t, http.StatusOK, ask(t, a, "GET "+path).status)
	}
}

// inBubble runs a test on a generator whose clock moves with the bubble's.
func inBubble(t *testing.T, test func(*testing.T, *api, *stepclock.Clock)) {
	synctest.Test(t, func(t *testing.T) {
		l, wall := guid.Standard(), stepclock.New(clock.New(), 0)
		l.Epoch = time.Now().Add(-time.Hour)
		g, err := guid.Acquire(t.Context(), guidtest.NewStore(7, 7), guid.WithLayout(l), guid.WithClock(wall))
		require.NoError(t, err)
		defer g.Close()
		a := apiOn(g, "")
		a.supervisor.clock = wall
		test(t, a, wall)
	})
}

func TestClockFaultIs503WithItsCause(t *testing.T) {
	inBubble(t, func(t *testing.T, a *api, wall *stepclock.Clock) {
		ask(t, a, "POST /v1/ids")
		wall.Step(-5 * time.Second)
		for _, request := range []string{"POST /v1/ids", "POST /v1/ids?count=1000", "POST /v1/ids?after=1", "GET /readyz"} {
			got := ask(t, a, request)
			assert.Equal(t, "503 clock_fault 6 guid: clock is behind by 5s", fmt.Sprint(got.status, " ", got.Code, " ", got.header.Get("Retry-After"), " ", got.Error))
		}
		assert.Equal(t, http.StatusOK, ask(t, a, "GET /healthz").status)
		page := ask(t, a, "GET /metrics").text
		for _, line := range []string{
			"guidd_ready 0", "guidd_worker 7", "guidd_ids_issued_total 1", "guidd_call_failures_total 3", "guidd_clock_rollbacks_total 1",
			"guidd_lead_seconds 5", "guidd_reservation_left_seconds 8", "guidd_renewal_failing 0",
			`guidd_http_requests_total{code="503",route="issue"} 3`, `guidd_http_request_duration_seconds_count{route="issue"} 4`,
		} {
			assert.Contains(t, page, "\n"+line+"\n")
		}
	})
}

// flood sends n copies of a request at once, and counts the answers of each status.
func flood(t *testing.T, a *api, n int, request string, meanwhile func()) map[int]int {
	var mu sync.Mutex
	var wg sync.WaitGroup
	statuses := map[int]int{}
	for range n {
		wg.Go(func() {
			got := ask(t, a, request)
			mu.Lock()
			defer mu.Unlock()
			statuses[got.status]++
		})
	}
	synctest.Wait()
	meanwhile()
	wg.Wait()
	return statuses
}

func TestFloodOfFutureIDsLeavesOthersServed(t *testing.T) {
	inBubble(t, func(t *testing.T, a *api, _ *stepclock.Clock) {
		began, future := time.Now(), a.supervisor.layout.MinID(time.Now().Add(900*time.Millisecond))
		statuses := flood(t, a, 1000, fmt.Sprint("POST /v1/ids?after=", future), func() {
			assert.Equal(t, "busy", ask(t, a, fmt.Sprint("POST /v1/ids?after=", future)).Code)
			last := ask(t, a, "POST /v1/ids?count=100").IDs[99]
			assert.Greater(t, ask(t, a, fmt.Sprint("POST /v1/ids?after=", last)).IDs[0], last)
			assert.Zero(t, time.Since(began))
		})
		assert.Equal(t, map[int]int{200: 256, 503: 744}, statuses)
		assert.Greater(t, ask(t, a, fmt.Sprint("POST /v1/ids?count=2&after=", future+9<<22)).IDs[0], future+9<<22)
	})
}

func TestRequestsThatWaitAreBounded(t *testing.T) {
	inBubble(t, func(t *testing.T, a *api, wall *stepclock.Clock) {
		ask(t, a, "POST /v1/ids")
		wall.Step(-100 * time.Millisecond)
		assert.Equal(t, map[int]int{200: 4096, 503: 4}, flood(t, a, 4100, "POST /v1/ids", func() {}))
	})
}

func TestAnswerHasExactlyTheGeneratorsIDs(t *testing.T) {
	single := guid.Standard()
	single.SequenceBits = 0
	for _, l := range []guid.Layout{guid.Standard(), guid.Sonyflake(), single} {
		a, twin := apiOn(guidtest.New(t, guid.WithLayout(l)), ""), guidtest.New(t, guid.WithLayout(l))
		for _, count := range []int{1, 255, 2, 1116, 1117, maxCount, 3} {
			want := make([]guid.ID, count)
			require.NoError(t, twin.Fill(t.Context(), want))
			require.Equal(t, want, ask(t, a, fmt.Sprint("POST /v1/ids?count=", count)).IDs)
		}
	}
}

func TestOverloadOfASlowLayoutServesWhatItCan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := guid.Sonyflake()
		l.Epoch = time.Now().Add(-time.Hour)
		g, err := guid.NewGUID(1, guid.WithLayout(l), guid.WithClock(stepclock.New(clock.New(), 0)))
		require.NoError(t, err)
		statuses := flood(t, apiOn(g, ""), 40, "POST /v1/ids?count=10000", func() {})
		assert.InDelta(t, 26, statuses[200], 2)
		assert.EqualValues(t, statuses[200]*maxCount, g.Stats().Issued, "no ID is made for a request that fails")
	})
}

// A stalledWriter is a client that reads nothing until resume is closed.
type stalledWriter struct {
	http.ResponseWriter
	stalled chan<- struct{}
	resume  <-chan struct{}
}

func (w stalledWriter) Write([]byte) (int, error) {
	w.stalled <- struct{}{}
	<-w.resume
	return 0, io.ErrClosedPipe
}

// The IDs of the largest answer take 80 KB, and its text 220 KB.
func TestSlowReadersHoldLittleMemoryAndDelayNobody(t *testing.T) {
	const readers = 200
	heap := func() int64 {
		runtime.GC()
		runtime.GC() // which empties the pools
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	a, stalled, resume := apiOn(guidtest.New(t), ""), make(chan struct{}, readers), make(chan struct{})
	var wg sync.WaitGroup
	defer wg.Wait()
	defer close(resume)
	before := heap()
	for range readers {
		wg.Go(func() {
			a.ServeHTTP(stalledWriter{httptest.NewRecorder(), stalled, resume}, httptest.NewRequest(http.MethodPost, "/v1/ids?count=10000", nil))
		})
		<-stalled
		require.Empty(t, a.batches)
	}
	each := (heap() - before) / readers
	t.Logf("%d bytes for each reader", each)
	assert.Less(t, each, int64(40<<10))
}

func TestClientThatHangsUpIsNoFault(t *testing.T) {
	ctx, hangUp := context.WithCancel(t.Context())
	hangUp()
	got := ask(t, apiOn(guidtest.New(t), ""), "POST /v1/ids", func(r *http.Request) { *r = *r.WithContext(ctx) })
	assert.Equal(t, hungUp.status, got.status)
}

func TestEveryStatsFieldIsExported(t *testing.T) {
	for field := range reflect.TypeFor[guid.Stats]().Fields() {
		var stats guid.Stats
		switch target := reflect.ValueOf(&stats).Elem().FieldByIndex(field.Index).Addr().Interface().(type) {
		case *uint64:
			*target = 1
		case *time.Duration:
			*target = time.Second
		case *time.Time:
			*target = time.Unix(1, 0)
		case *error:
			*target = io.EOF
		}
		var total float64
		for _, s := range statsSeries {
			total += s.value(stats)
		}
		assert.InDelta(t, 1, total, 0, field.Name)
	}
}

func TestClientsCannotAddLabels(t *testing.T) {
	a := apiOn(guidtest.New(t), "")
	before := ask(t, a, "GET /metrics").text
	assert.Contains(t, before, `{code="503",route="issue"} 0`)
	for i := range 50 {
		ask(t, a, fmt.Sprintf("M%d /v1/ids/%d", i, i))
		ask(t, a, fmt.Sprintf("GET /%d", i))
	}
	const series = "\nguidd_http_requests_total{"
	assert.Equal(t, strings.Count(before, series)+2, strings.Count(ask(t, a, "GET /metrics").text, series))
}
