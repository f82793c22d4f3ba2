//go:build unix

package main

import (
	"context"
	"log/slog"
	"math"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
	"github.com/snowguid/snowguid/internal/redistest"
	"github.com/snowguid/snowguid/internal/sqltest"
	"github.com/snowguid/snowguid/internal/stepclock"
)

func TestWaitsForAStoreThatIsDown(t *testing.T) {
	t.Parallel()
	type server interface {
		Kill()
		Run()
	}
	for scheme, create := range map[string]func(*testing.T) (server, string){
		"postgres": func(t *testing.T) (server, string) {
			s := sqltest.Postgres(t)
			return s, "postgres:hunter2@" + s.Addr + "/test"
		},
		"mysql": func(t *testing.T) (server, string) { s := sqltest.MySQL(t); return s, "root@" + s.Addr + "/test" },
		"redis": func(t *testing.T) (server, string) {
			s := redistest.Start(t, "")
			return s, "default:hunter2@" + s.Addr
		},
	} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			s, address := create(t)
			s.Kill()
			p, impatient := launch(t, "-store", scheme+"://"+address), launch(t, "-store", scheme+"://"+address)
			for _, request := range []string{"GET /readyz", "POST /v1/ids"} {
				got := p.await(t, request, `^503 .*connection refused.*"code":"no_worker"`)
				assert.NotContains(t, got.text, "hunter2")
			}
			assert.Equal(t, http.StatusOK, p.ask(t, "GET /healthz").status)
			assert.Equal(t, []float64{0, -1}, []float64{p.metric(t, "guidd_ready"), p.metric(t, "guidd_worker")})
			p.awaitLog(t, "WARN.*connection refused")
			impatient.terminate(t)

			s.Run()
			p.await(t, "POST /v1/ids", "^200")
			assert.NotContains(t, p.output(), "hunter2")
		})
	}
}

func TestWaitsForAWorkerToComeFree(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	args := []string{"-store", "file:" + t.TempDir(), "-workers", "5"}
	old, p := start(t, args...), launch(t, args...)
	p.await(t, "GET /readyz", "^503 .*no free worker")
	old.terminate(t)
	p.await(t, "POST /v1/ids", "^200")
}

func TestLastingStepBackMovesToASpareWorker(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	store := "file:" + t.TempDir()
	p := start(t, childEnv+"=stepped", "-store", store, "-workers", "4-5")
	before := p.ask(t, "POST /v1/ids").IDs[0]
	p.step(t, -3*time.Hour)
	p.await(t, "GET /readyz", `^503 .*"code":"clock_fault"`)
	after := p.await(t, "POST /v1/ids", "^200").IDs[0]

	old, err := guid.Standard().Decode(before)
	require.NoError(t, err)
	moved, err := guid.Standard().Decode(after)
	require.NoError(t, err)
	assert.Equal(t, 4+5-old.Worker, moved.Worker)
	assert.WithinDuration(t, old.Time.Add(-3*time.Hour), moved.Time, time.Minute)
	for name, want := range map[string]float64{"guidd_ids_issued_total": 2, "guidd_worker_changes_total": 1, "guidd_clock_rollbacks_total": 1} {
		assert.InDelta(t, want, p.metric(t, name), 0, name)
	}
	assert.Equal(t, "future_after", p.ask(t, "POST /v1/ids?after="+before.String()).Code)
	p.terminate(t)
	left := workersOf(t, "-store", store)[old.Worker-4]
	assert.Equal(t, guid.WorkerFree, left.State)
	assert.False(t, left.Mark.Before(old.Time), "its mark still covers its IDs")
}

func TestServerOverrulesAWrongClock(t *testing.T) {
	t.Parallel()
	p := start(t, childEnv+"=stepped", "-store", sqltest.Postgres(t).DSN())
	last := p.ask(t, "POST /v1/ids").IDs[0]
	for _, c := range []struct{ step, offset time.Duration }{{time.Hour, time.Hour}, {-2 * time.Hour, -time.Hour}} {
		p.step(t, c.step)
		p.awaitMetric(t, "guidd_clock_offset_seconds", func(offset float64) bool { return math.Abs(offset-c.offset.Seconds()) <= 1 })
		id := p.await(t, "POST /v1/ids", "^200").IDs[0]
		assert.Greater(t, id, last)
		assert.Less(t, id, guid.Standard().MinID(time.Now().Add(time.Second)))
		assert.InDelta(t, 100, p.metric(t, "guidd_reservation_left_seconds"), 21)
		assert.InDelta(t, 0, p.metric(t, "guidd_store_skew_seconds"), 1)
		last = id
	}
	assert.Zero(t, p.metric(t, "guidd_worker_changes_total"))
}

// A hookedStore calls a function before each claim.
type hookedStore struct {
	guid.ManagedStore
	hook func(context.Context)
}

func (h *hookedStore) Claim(ctx context.Context, l guid.Layout, now time.Time) (guid.Lease, error) {
	h.hook(ctx)
	return h.ManagedStore.Claim(ctx, l, now)
}

// supervise runs a test in a bubble, on a supervisor that is about to start.
func supervise(t *testing.T, workers int64, test func(t *testing.T, a *api, wall *stepclock.Clock, store *hookedStore, start func())) {
	synctest.Test(t, func(t *testing.T) {
		l, wall := guid.Standard(), stepclock.New(clock.New(), 0)
		l.Epoch = time.Now().Add(-24 * time.Hour)
		files, err := filestore.New(t.TempDir(), 1, workers)
		require.NoError(t, err)
		store := &hookedStore{files, func(context.Context) {}}
		s, ended := newSupervisor(always(store), l, wall, slog.New(slog.DiscardHandler)), make(chan error)
		ctx, cancel := context.WithCancel(t.Context())
		defer func() {
			cancel()
			require.NoError(t, <-ended)
			require.NoError(t, s.close())
		}()
		test(t, newAPI(s, ""), wall, store, func() {
			go func() { ended <- s.run(ctx) }()
			synctest.Wait()
		})
	})
}

func TestClockThatComesBackKeepsItsWorker(t *testing.T) {
	for name, c := range map[string]struct {
		workers     int64
		lasts       time.Duration
		duringClaim bool
	}{
		"a short glitch":        {2, moveAfter - time.Second, false},
		"no spare worker":       {1, 5 * moveAfter, false},
		"as a spare is claimed": {2, 2 * moveAfter, true},
	} {
		t.Run(name, func(t *testing.T) {
			supervise(t, c.workers, func(t *testing.T, a *api, wall *stepclock.Clock, store *hookedStore, start func()) {
				var behind atomic.Bool
				comeBack := func() {
					if behind.Swap(false) {
						wall.Step(time.Hour)
					}
				}
				store.hook = func(context.Context) {
					if c.duringClaim {
						comeBack()
					}
				}
				start()
				last := ask(t, a, "POST /v1/ids").IDs[0]
				for range 2 {
					behind.Store(true)
					wall.Step(-time.Hour)
					time.Sleep(c.lasts)
					comeBack()
					time.Sleep(moveAfter / 2)
					got := ask(t, a, "POST /v1/ids")
					require.Len(t, got.IDs, 1, got.text)
					assert.Greater(t, got.IDs[0], last)
					assert.Contains(t, ask(t, a, "GET /metrics").text, "\nguidd_worker_changes_total 0\n")
				}
			})
		})
	}
}

func TestFutureAftersStayLimitedWhileAStepIsNotFollowed(t *testing.T) {
	supervise(t, 1, func(t *testing.T, a *api, wall *stepclock.Clock, _ *hookedStore, start func()) {
		start()
		wall.Step(time.Hour)
		time.Sleep(2 * checkInterval)
		future := a.supervisor.layout.MinID(time.Now().Add(900 * time.Millisecond))
		assert.Equal(t, map[int]int{200: 256, 503: 44}, flood(t, a, 300, "POST /v1/ids?after="+future.String(), func() {}))
	})
}

func TestClaimThatHangsIsTriedAgain(t *testing.T) {
	supervise(t, 1, func(t *testing.T, a *api, _ *stepclock.Clock, store *hookedStore, start func()) {
		var first sync.Once
		store.hook = func(ctx context.Context) { first.Do(func() { <-ctx.Done() }) }
		start()
		assert.Contains(t, ask(t, a, "GET /readyz").Error, "has not answered")
		time.Sleep(acquireTimeout + time.Second)
		assert.Len(t, ask(t, a, "POST /v1/ids").IDs, 1)
	})
}
