package filestore_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
	"github.com/snowguid/snowguid/internal/pool"
	"github.com/snowguid/snowguid/internal/stepclock"
)

// reserve claims one worker, and gives it a mark.
func reserve(t *testing.T, dir string, worker int64, mark time.Time) guid.Lease {
	lease, err := newStore(t, dir, worker, worker).Claim(t.Context(), guid.Standard(), t0)
	require.NoError(t, err)
	require.NoError(t, lease.Extend(t.Context(), mark))
	return lease
}

func TestListAndReset(t *testing.T) {
	dir, ctx := filepath.Join(t.TempDir(), "state"), t.Context()
	s := newStore(t, dir, 0, 0)
	listed, err := s.Workers(ctx)
	require.NoError(t, err)
	assert.Empty(t, listed)
	require.Error(t, s.Reset(ctx, 0, true))
	require.NoDirExists(t, dir)

	held := reserve(t, dir, 2, t0)
	defer func() { require.NoError(t, held.Release(ctx, t0)) }()
	require.NoError(t, reserve(t, dir, 10, t0).Release(ctx, t0))
	require.NoError(t, filestore.Crash(reserve(t, dir, 11, t0)))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "12.mark"), []byte("?"), 0o600))
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	listed, err = s.Workers(ctx)
	require.NoError(t, err)
	assert.Equal(t, []guid.WorkerInfo{
		{Worker: 2, State: guid.WorkerHeld, Holder: pool.Holder(), Mark: t0},
		{Worker: 10, State: guid.WorkerFree, Mark: t0},
		{Worker: 11, State: guid.WorkerExpired, Holder: pool.Holder(), Mark: t0},
		{Worker: 12, State: guid.WorkerDamaged},
	}, listed)

	require.ErrorIs(t, s.Reset(ctx, 2, true), guid.ErrWorkerHeld)
	require.ErrorIs(t, s.Reset(ctx, 3, true), guid.ErrInvalidWorker)
	require.ErrorIs(t, s.Reset(ctx, 12, false), guid.ErrUnsafeReset)
	after, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, after, len(files), "a listing and a refusal make no file")

	require.NoError(t, s.Reset(ctx, 11, false))
	require.NoError(t, s.Reset(ctx, 12, true))
	listed, err = s.Workers(ctx)
	require.NoError(t, err)
	assert.Equal(t, guid.WorkerInfo{Worker: 11, State: guid.WorkerFree, Mark: t0}, listed[2])
	assert.Equal(t, guid.WorkerFree, listed[3].State)
}

func TestOneWorkerLockedOutByAFutureClockSaysHowToResetIt(t *testing.T) {
	s, ctx := newStore(t, t.TempDir(), 4, 4), t.Context()
	g, err := guid.Acquire(ctx, s, guid.WithClock(stepclock.New(clock.New(), 30*24*time.Hour)))
	require.NoError(t, err)
	_, err = g.NextID()
	require.NoError(t, err)
	require.NoError(t, g.Close())

	_, err = guid.Acquire(ctx, s)
	require.ErrorIs(t, err, guid.ErrClockRollback)
	require.ErrorContains(t, err, "`guidd reset -force 4`, at the risk of repeating")
	require.ErrorContains(t, s.Reset(ctx, 4, false), "any ID that worker 4 has issued with a time from")
	require.NoError(t, s.Reset(ctx, 4, true))
	g, err = guid.Acquire(ctx, s)
	require.NoError(t, err)
	require.NoError(t, g.Close())
}

func TestListingNeverMakesAWorkerSeemHeld(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, reserve(t, dir, 0, t0).Release(t.Context(), t0))
	s := newStore(t, dir, 0, 0)
	ctx, stop := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	wg.Go(func() {
		for ctx.Err() == nil {
			_, _ = s.Workers(ctx)
		}
	})
	defer wg.Wait()
	defer stop()
	for range 500 {
		require.NoError(t, reserve(t, dir, 0, t0).Release(t.Context(), t0))
	}
}

func TestListingThatHangsCostsOnlyOneWorker(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, reserve(t, dir, 1, t0).Release(t.Context(), t0))
	look := flock.New(filepath.Join(dir, "0.lock"))
	require.NoError(t, look.RLock())
	lease, err := newStore(t, dir, 0, 1).Claim(t.Context(), guid.Standard(), t0)
	require.NoError(t, err)
	require.NoError(t, errors.Join(lease.Release(t.Context(), t0), look.Unlock()))
}
