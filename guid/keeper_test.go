package guid_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
)

// A journal is a log that can be read while it is written.
type journal struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(p)
}

func (j *journal) lines() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Split(strings.TrimSpace(j.text.String()), "\n")
}

func (j *journal) logger() *slog.Logger { return slog.New(slog.NewTextHandler(j, nil)) }

func (j *journal) option() guid.Option { return guid.WithLogger(j.logger()) }

// A remoteStore is a store behind a link that can fall silent.
type remoteStore struct {
	guid.Store
	silent, lost atomic.Bool
	window       time.Duration // instead of the store's, if set
	writes       atomic.Int64
	failWrites   int64 // how many of the first
}

type remoteLease struct {
	guid.Lease
	*remoteStore
}

func (s *remoteStore) reach(ctx context.Context) error {
	if s.silent.Load() {
		<-ctx.Done()
		return fmt.Errorf("no answer: %w", ctx.Err())
	}
	return nil
}

func (s *remoteStore) Claim(ctx context.Context, l guid.Layout, now time.Time) (guid.Lease, error) {
	if err := s.reach(ctx); err != nil {
		return nil, err
	}
	lease, err := s.Store.Claim(ctx, l, now)
	return remoteLease{lease, s}, err
}

func (l remoteLease) Info() (int64, time.Time, time.Duration) {
	worker, floor, window := l.Lease.Info()
	return worker, floor, max(window, l.window)
}

func (l remoteLease) Extend(ctx context.Context, mark time.Time) error {
	if err := l.reach(ctx); err != nil {
		return err
	}
	if l.lost.Load() {
		return guid.ErrLeaseLost
	}
	if l.writes.Add(1) <= l.failWrites {
		return errors.New("the file is in use")
	}
	return l.Lease.Extend(ctx, mark)
}

// failsAfterMaxWaitAndThenAtOnce makes two calls during an outage, and returns the second one's error.
func failsAfterMaxWaitAndThenAtOnce(t *testing.T, g *guid.GUID, c call) (err error) {
	began := time.Now()
	for range 2 {
		_, err = c(g, t.Context())
		require.ErrorIs(t, err, guid.ErrLeaseLost)
		assert.Equal(t, time.Second, time.Since(began))
	}
	return err
}

func TestEachOutageHasAMaxWaitOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &remoteStore{Store: newStore(t, t.TempDir(), 0, 0)}
		g := acquire(t, s, running())
		for range 2 {
			s.silent.Store(true)
			time.Sleep(time.Minute)
			require.ErrorContains(t, failsAfterMaxWaitAndThenAtOnce(t, g, callNextID), "no answer")
			s.silent.Store(false)
			time.Sleep(2 * time.Second)
			next(t, g)
		}
	})
}

// To the generator, a time with no calls is the same as one in which the process was frozen.
func TestTimeWithoutCallsDoesNotCountAsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &remoteStore{Store: newStore(t, t.TempDir(), 0, 0)}
		g := acquire(t, s, running(), guid.WithMaxWait(2*time.Second))
		s.silent.Store(true)
		for range 60 {
			time.Sleep(10 * time.Second)
			require.ErrorIs(t, g.Ready(), guid.ErrLeaseLost)
		}
		s.silent.Store(false)
		next(t, g)
	})
}

func TestStoreEventsGoToTheDefaultLogger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer slog.SetDefault(slog.Default())
		atStart, later := new(journal), new(journal)
		slog.SetDefault(atStart.logger())
		s := &remoteStore{Store: &refusingStore{Store: newStore(t, t.TempDir(), 6, 6), refusal: func(claims int) error {
			if claims > 48 {
				return nil
			}
			return &guid.RetryError{After: 12 * time.Second, Err: errors.New("claims are paused")}
		}}}
		acquire(t, s, running())
		hostname, err := os.Hostname()
		require.NoError(t, err)
		lines := atStart.lines()
		require.Len(t, lines, 2)
		assert.Regexp(t, `WARN .*waiting for the store.*claims are paused.* for=12s`, lines[0])
		assert.Contains(t, lines[1], fmt.Sprintf(`"claimed a worker" worker=6 host=%s pid=%d`, hostname, os.Getpid()))

		slog.SetDefault(later.logger())
		s.silent.Store(true)
		time.Sleep(3 * time.Second)
		assert.Contains(t, later.lines()[0], "could not be renewed")
	})
}

func TestOutageFailsCallsWithItsCause(t *testing.T) {
	forEach(t, allCalls, func(t *testing.T, c call) {
		s, log := &remoteStore{Store: newStore(t, t.TempDir(), 6, 6)}, new(journal)
		g := acquire(t, s, running(), log.option())
		s.silent.Store(true)
		time.Sleep(2900 * ms)
		require.NoError(t, g.Ready(), "the reservation lasts")
		next(t, g)

		time.Sleep(time.Minute)
		err := failsAfterMaxWaitAndThenAtOnce(t, g, c)
		for _, err := range []error{err, g.Ready()} {
			require.ErrorIs(t, err, guid.ErrLeaseLost)
			require.ErrorContains(t, err, "no answer")
			require.NotErrorIs(t, err, context.DeadlineExceeded, "the caller's context has not ended")
		}

		s.silent.Store(false)
		time.Sleep(2 * time.Second)
		require.NoError(t, g.Ready())
		next(t, g)
		assert.Equal(t, guid.Stats{Issued: 2, Failures: 2, Waits: 1, RenewalFailures: 1, ReservedUntil: g.Stats().ReservedUntil}, g.Stats())
		lines := log.lines()
		require.Len(t, lines, 3)
		assert.Contains(t, lines[0], `"claimed a worker" worker=6`)
		assert.Regexp(t, `WARN .*could not be renewed.* worker=6 .*no answer`, lines[1])
		assert.Contains(t, lines[2], `renewed again" worker=6`)
	})
}

func TestDeadlineInAnOutageMatchesBoth(t *testing.T) {
	forEach(t, patientCalls, func(t *testing.T, c call) {
		s, mock := &remoteStore{Store: newStore(t, t.TempDir(), 0, 0)}, mockAt(t0)
		g := acquire(t, s, mock)
		s.silent.Store(true)
		mock.Add(time.Minute)
		ctx, cancel := context.WithTimeout(t.Context(), 200*ms)
		defer cancel()
		began := time.Now()
		for range 2 { // the second time, ctx has ended before the call
			_, err := c(g, ctx)
			require.ErrorIs(t, err, guid.ErrLeaseLost)
			require.ErrorIs(t, err, context.DeadlineExceeded)
			assert.Equal(t, 200*ms, time.Since(began))
		}
		_, err := c(g, t.Context())
		require.ErrorIs(t, err, guid.ErrLeaseLost)
		assert.Equal(t, time.Second, time.Since(began), "MaxWait counts from the start of the outage")
	})
}

func TestLongWindowIsRenewedEveryTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &remoteStore{Store: newStore(t, t.TempDir(), 0, 0), window: 2 * time.Minute}
		acquire(t, s, running())
		time.Sleep(65 * time.Second)
		assert.EqualValues(t, 1+6, s.writes.Load())
	})
}

func TestHolderStopsUsingAWorkerAsSoonAsItLearnsOfTheLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, mock := t.TempDir(), mockAt(t0)
		g := acquire(t, newStore(t, dir, 0, 0), mock)
		openTick(t, g)
		require.NoError(t, os.Remove(filepath.Join(dir, "0.lock")))
		heir, err := newStore(t, dir, 0, 0).Claim(t.Context(), guid.Standard(), t0)
		require.NoError(t, err)
		time.Sleep(1100 * ms)

		_, err = g.NextID()
		require.ErrorIs(t, err, guid.ErrLeaseLost, "though its reservation has not run out")
		require.ErrorIs(t, err, guid.ErrNoWorker)
		assert.Zero(t, g.Stats().ReservedUntil)
		require.NoError(t, heir.Release(t.Context(), t0))
	})
}

var followSteps = guid.WithMaxForwardJump(0, 0)

// crashedFloor returns the mark that a successor would find if the holder of worker 0 crashed now.
func crashedFloor(t *testing.T, dir string) time.Time {
	after := t.TempDir()
	require.NoError(t, os.CopyFS(after, os.DirFS(dir)))
	lease, err := newStore(t, after, 0, 0).Claim(t.Context(), guid.Standard(), t0)
	require.NoError(t, err)
	_, floor, _ := lease.Info()
	require.NoError(t, lease.Release(t.Context(), floor))
	return floor
}

func TestMarkComesBackDownWithTheClock(t *testing.T) {
	for name, c := range map[string]struct {
		jump, lasts time.Duration
		opts        []guid.Option
		written     bool
	}{
		"shorter than the hold": {50 * day, 10 * time.Second, nil, false},
		"no limit":              {50 * day, 1500 * ms, []guid.Option{followSteps}, true},
		"under the limit":       {time.Hour, 1500 * ms, []guid.Option{guid.WithMaxForwardJump(day, time.Minute)}, true},
		"longer than the hold":  {50 * day, 62 * time.Second, nil, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir, wall := t.TempDir(), running()
				g := acquire(t, newStore(t, dir, 0, 0), wall, c.opts...)
				before := next(t, g)
				wall.Step(c.jump)
				synctest.Sleep(c.lasts)
				require.Equal(t, c.written, crashedFloor(t, dir).After(t0.Add(c.jump)))
				wall.Step(-c.jump)
				began := time.Now()
				assert.Greater(t, next(t, g), before)
				assert.LessOrEqual(t, time.Since(began), 10*ms)

				synctest.Sleep(1100 * ms)
				assert.WithinRange(t, crashedFloor(t, dir), wall.Now(), wall.Now().Add(3*time.Second+ms))
				require.True(t, trueTime(t, g, wall, callNextID))
				assert.Zero(t, g.Stats().Failures)
			})
		})
	}
}

func TestLeaseIsKeptUntilTheStoreCanTakeTheMarkDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, wall := t.TempDir(), running()
		g := acquire(t, newStore(t, dir, 0, 0), wall, followSteps)
		wall.Step(time.Hour)
		time.Sleep(1500 * ms)
		wall.Step(-time.Hour)
		path := filepath.Join(dir, "0.mark")
		require.NoError(t, errors.Join(os.Rename(path, path+".aside"), os.Mkdir(path, 0o700)))
		time.Sleep(5 * time.Second)
		next(t, g)
		require.NoError(t, errors.Join(os.Remove(path), os.Rename(path+".aside", path)))
		time.Sleep(time.Second)
		next(t, g)
		synctest.Wait()
		assert.WithinRange(t, crashedFloor(t, dir), wall.Now(), wall.Now().Add(3*time.Second+ms))
	})
}

func TestUsedUpTickLongerThanTheWindowIsNoOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := guid.Layout{Epoch: t0, Tick: 10 * time.Second, TimeBits: 20, WorkerBits: 1}
		g := acquire(t, newStore(t, t.TempDir(), 1, 1), running(), guid.WithLayout(l))
		next(t, g)
		require.NoError(t, g.Ready())
		next(t, g)
	})
}

func TestMarkStaysAboveAnIDFromAJump(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, wall := t.TempDir(), running()
		g := acquire(t, newStore(t, dir, 0, 0), wall, followSteps)
		wall.Step(time.Hour)
		parts, err := g.Layout().Decode(next(t, g))
		require.NoError(t, err)
		wall.Step(-time.Hour)
		synctest.Sleep(10 * time.Second)
		assert.False(t, crashedFloor(t, dir).Before(parts.Time))
		require.ErrorIs(t, g.Ready(), guid.ErrClockRollback, "though the reservation reaches far ahead")
		assert.NotZero(t, g.Stats().ReservedUntil, "the worker is kept")
	})
}

// A refusingStore answers its claims with refusal until that is nil.
type refusingStore struct {
	guid.Store
	claims  int
	refusal func(claims int) error
}

func (s *refusingStore) Claim(ctx context.Context, l guid.Layout, now time.Time) (guid.Lease, error) {
	s.claims++
	if err := s.refusal(s.claims); err != nil {
		return nil, err
	}
	return s.Store.Claim(ctx, l, now)
}

func TestFirstReservationIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &remoteStore{Store: newStore(t, t.TempDir(), 0, 0), failWrites: 2}
		next(t, acquire(t, s, running()))

		s = &remoteStore{Store: newStore(t, t.TempDir(), 0, 0), failWrites: 1000}
		_, err := guid.Acquire(t.Context(), s, guid.WithClock(running()))
		require.ErrorContains(t, err, "in use")
	})
}

func TestRetryErrorNeedsNoCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bare := &guid.RetryError{After: 100 * ms}
		require.EqualError(t, bare, "guid: the store is not ready; try again in 100ms")
		s := &refusingStore{Store: newStore(t, t.TempDir(), 0, 0), refusal: func(claims int) error {
			if claims > 3 {
				return nil
			}
			return bare
		}}
		assert.Zero(t, acquire(t, s, running()).Stats().RenewalFailures)
	})
}

func TestFullPoolEndsAcquireHoweverItIsWorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &refusingStore{refusal: func(claims int) error {
			if claims%2 == 1 {
				return &guid.RetryError{After: time.Second, Err: errors.New("busy")}
			}
			return &guid.RetryError{After: 2 * time.Second, Err: fmt.Errorf("%w at claim %d", guid.ErrNoWorker, claims)}
		}}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		began, log := time.Now(), new(journal)
		_, err := guid.Acquire(ctx, s, guid.WithClock(running()), log.option())
		require.ErrorIs(t, err, guid.ErrNoWorker)
		assert.Equal(t, 2250*ms, time.Since(began))
		assert.Len(t, log.lines(), 2, "one for each kind of obstacle")
	})
}

func TestNilStoreIsRefused(t *testing.T) {
	for _, s := range []guid.Store{nil, (*filestore.Store)(nil)} {
		_, err := guid.Acquire(t.Context(), s)
		require.ErrorContains(t, err, "store is nil")
	}
}
