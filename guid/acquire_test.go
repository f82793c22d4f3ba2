package guid_test

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
)

func newStore(t *testing.T, dir string, first, last int64) *filestore.Store {
	s, err := filestore.New(dir, first, last)
	require.NoError(t, err)
	return s
}

func acquire(t *testing.T, s guid.Store, c clock.Clock, opts ...guid.Option) *guid.GUID {
	g, err := guid.Acquire(t.Context(), s, append(opts, guid.WithClock(c))...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, g.Close()) })
	return g
}

func markFile(t *testing.T, dir string) string {
	text, err := os.ReadFile(filepath.Join(dir, "0.mark"))
	require.NoError(t, err)
	return string(text)
}

func TestRenewsEveryThirdOfTheWindowWhateverBecomesOfTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		ctx, cancel := context.WithCancel(t.Context())
		g, err := guid.Acquire(ctx, newStore(t, dir, 0, 0), guid.WithClock(running()))
		require.NoError(t, err)
		cancel()
		record := markFile(t, dir)
		for range 999 {
			next(t, g)
			time.Sleep(ms)
		}
		assert.Equal(t, record, markFile(t, dir), "calls do no I/O")
		time.Sleep(2 * ms)
		assert.Equal(t, guid.Stats{Issued: 999, ReservedUntil: t0.Add(4 * time.Second)}, g.Stats())
		require.NoError(t, g.Close())
		assert.Zero(t, g.Stats().ReservedUntil)
	})
}

func TestCallPastTheMarkPromptsARenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mock := mockAt(t0)
		g := acquire(t, newStore(t, t.TempDir(), 0, 0), mock, guid.WithMaxWait(10*ms))
		mock.Add(time.Hour)
		assert.Equal(t, g.Layout().MinID(t0.Add(time.Hour)), next(t, g))
		assert.Equal(t, t0.Add(time.Hour+3*time.Second), g.Stats().ReservedUntil)
	})
}

func TestStopsExactlyAtTheMarkThenHeals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, mock := t.TempDir(), mockAt(t0)
		var log bytes.Buffer
		g := acquire(t, newStore(t, dir, 0, 0), mock, guid.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		path := filepath.Join(dir, "0.mark")
		require.NoError(t, os.Remove(path))
		require.NoError(t, os.Mkdir(path, 0o700)) // nothing can be renamed onto it

		mock.Set(t0.Add(3 * time.Second))
		next(t, g)
		mock.Add(ms)
		began := time.Now()
		_, err := g.NextID()
		require.ErrorIs(t, err, guid.ErrLeaseLost)
		require.ErrorAs(t, err, new(*os.LinkError))
		assert.Equal(t, time.Second, time.Since(began))
		require.Error(t, g.Stats().RenewalError)

		require.NoError(t, os.Remove(path))
		time.Sleep(250 * ms)
		next(t, g)
		require.NoError(t, g.Stats().RenewalError)
		assert.EqualValues(t, 1, g.Stats().RenewalFailures)
		require.NoError(t, g.Close())
		assert.Equal(t, 1, bytes.Count(log.Bytes(), []byte("could not be renewed")))
	})
}

func TestChangeOfWorkerWithinOneTickKeepsTheOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, mock := t.TempDir(), mockAt(t0)
		other := acquire(t, newStore(t, dir, 0, 0), mock)
		g := acquire(t, newStore(t, dir, 0, 1), mock)
		require.NoError(t, other.Close())
		before := next(t, g)
		require.NoError(t, os.Remove(filepath.Join(dir, "1.lock")))
		time.Sleep(2 * time.Second)
		require.Zero(t, g.Worker())
		assert.EqualValues(t, 1, g.Stats().WorkerChanges)

		_, err := g.NextID()
		require.ErrorIs(t, err, guid.ErrClockStalled, "worker 0 would sort before worker 1 in this tick")
		mock.Add(ms)
		assert.Greater(t, next(t, g), before)
	})
}

// hangingStore leaves its second claim unanswered.
type hangingStore struct {
	guid.Store
	claims int
}

func (s *hangingStore) Claim(ctx context.Context, l guid.Layout, now time.Time) (guid.Lease, error) {
	if s.claims++; s.claims == 2 {
		<-ctx.Done()
	}
	return s.Store.Claim(ctx, l, now)
}

func TestHealsThoughAClaimHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		g := acquire(t, &hangingStore{Store: newStore(t, dir, 0, 0)}, running())
		before := next(t, g)
		require.NoError(t, os.Remove(filepath.Join(dir, "0.lock")))
		time.Sleep(10 * time.Second)
		assert.Greater(t, next(t, g), before)
	})
}

func TestSuccessorSkipsTheLastTickUsedInEveryLayout(t *testing.T) {
	fine := guid.Standard()
	fine.Tick, fine.TimeBits, fine.WorkerBits = ms/10, 45, 6
	for _, l := range []guid.Layout{guid.Standard(), guid.NSQ(), guid.Sonyflake(), fine} {
		synctest.Test(t, func(t *testing.T) {
			s, wall := newStore(t, t.TempDir(), 0, 0), running()
			var last guid.ID
			for range 10 {
				time.Sleep(330 * time.Microsecond)
				g := acquire(t, s, wall, guid.WithLayout(l))
				id := next(t, g)
				require.NoError(t, g.Close())
				require.Greater(t, id, last)
				last = id
			}
			assert.Less(t, wall.Now().Sub(t0), 10*(l.Tick+3*ms), "nobody waits for a window")
		})
	}
}

func TestAcquireWaitsForAMarkUpToWindowPlusMaxWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, wall := newStore(t, t.TempDir(), 0, 0), running()
		first := acquire(t, s, wall)
		before := next(t, first)
		require.NoError(t, first.Close())

		wall.Step(-4*time.Second - ms)
		_, err := guid.Acquire(t.Context(), s, guid.WithClock(wall))
		var rollback *guid.RollbackError
		require.ErrorAs(t, err, &rollback)
		assert.Equal(t, 4*time.Second+ms, rollback.Behind)

		time.Sleep(ms)
		_, err = guid.Acquire(t.Context(), s, guid.WithClock(mockAt(wall.Now())))
		require.ErrorIs(t, err, guid.ErrClockStalled)
		wall.Step(t0.Add(-4 * time.Second).Sub(wall.Now()))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = guid.Acquire(ctx, s, guid.WithClock(wall))
		require.ErrorIs(t, err, context.DeadlineExceeded)

		var log bytes.Buffer
		assert.Greater(t, next(t, acquire(t, s, wall, guid.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))), before)
		assert.Contains(t, log.String(), `lease to end" worker=0 for=3s`)
	})
}

// A first mark below the floor would let no call through.
func TestAcquireWithALargeMaxDriftLeavesHalfAWindowAboveTheFloor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, wall := newStore(t, t.TempDir(), 0, 0), running()
		first := acquire(t, s, wall)
		before := next(t, first)
		require.NoError(t, first.Close())

		wall.Step(-3500 * ms)
		g := acquire(t, s, wall, guid.WithMaxDrift(time.Hour))
		assert.Equal(t, t0.Add(1500*ms), g.Stats().ReservedUntil)
		began := time.Now()
		assert.Greater(t, next(t, g), before)
		assert.Zero(t, time.Since(began))
	})
}

func TestMaxDriftBeyondTheWindowStopsAtTheMark(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := guid.Standard()
		l.SequenceBits = 0
		g := acquire(t, newStore(t, t.TempDir(), 0, 0), running(), guid.WithLayout(l), guid.WithMaxDrift(time.Hour))
		for range 3050 {
			parts, err := l.Decode(next(t, g))
			require.NoError(t, err)
			require.False(t, parts.Time.After(g.Stats().ReservedUntil))
		}
	})
}

func TestCloseRacingCallsNeverUncoversAnID(t *testing.T) {
	s, wall := newStore(t, t.TempDir(), 0, 0), running()
	var last guid.ID
	for range 50 {
		g := acquire(t, s, wall, guid.WithMaxDrift(time.Second))
		require.Greater(t, next(t, g), last)
		var largest [4]guid.ID
		var wg sync.WaitGroup
		for i := range largest {
			wg.Go(func() {
				batch := make([]guid.ID, 512)
				for g.Fill(t.Context(), batch) == nil {
					largest[i] = batch[511]
				}
			})
		}
		for g.Stats().Issued < 10_000 {
			runtime.Gosched()
		}
		require.NoError(t, g.Close())
		wg.Wait()
		last = max(last, largest[0], largest[1], largest[2], largest[3])
		wall.Step(g.Stats().Lead - 100*ms) // behind, so that only the mark keeps the next one in order
	}
}

func TestNoFileStaysOpen(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a finaliser would hide a leak
	openFiles := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		require.NoError(t, err)
		return len(entries)
	}
	s, before := newStore(t, t.TempDir(), 0, 0), openFiles()
	g := acquire(t, s, mockAt(t0))
	next(t, g)
	_, err := guid.Acquire(t.Context(), s)
	require.ErrorIs(t, err, guid.ErrNoWorker)
	require.NoError(t, g.Close())
	_, err = guid.Acquire(t.Context(), s, guid.WithClock(mockAt(t0.Add(-time.Hour))))
	require.ErrorIs(t, err, guid.ErrClockRollback)
	assert.Equal(t, before, openFiles())
}
