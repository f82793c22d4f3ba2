package filestore_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
	"github.com/snowguid/snowguid/guid/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newStore(t *testing.T, dir string, first, last int64) *filestore.Store {
	s, err := filestore.New(dir, first, last)
	require.NoError(t, err)
	return s
}

var t0 = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func markFile(t *testing.T, dir string) string {
	text, err := os.ReadFile(filepath.Join(dir, "0.mark"))
	require.NoError(t, err)
	return string(text)
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T, first, last int64) guid.Store {
		return newStore(t, filepath.Join(t.TempDir(), "new", "odd [*] name"), first, last)
	}, storetest.WithCrash(func(t *testing.T, l guid.Lease) { require.NoError(t, filestore.Crash(l)) }))
}

func TestOpensVersion1(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("../../testdata/filestore-v1")))
	lease, err := newStore(t, dir, 0, 0).Claim(t.Context(), guid.Standard(), time.Now())
	require.NoError(t, err)
	_, floor, _ := lease.Info()
	assert.Equal(t, int64(1798884963428), floor.UnixMilli())
	require.NoError(t, lease.Release(t.Context(), floor))
}

func TestBadSettingsChangeNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	_, err := filestore.New("", 0, 1)
	require.ErrorContains(t, err, "empty")
	for _, r := range [][2]int64{{-1, 1}, {2, 1}} {
		_, err = filestore.New(dir, r[0], r[1])
		require.ErrorIs(t, err, guid.ErrInvalidWorker)
	}
	for cause, option := range map[string]filestore.Option{
		"option is nil": nil, "window 0s": filestore.WithWindow(0), "window 1.5ms": filestore.WithWindow(1500 * time.Microsecond),
	} {
		_, err = filestore.New(dir, 0, 1, option)
		require.ErrorContains(t, err, cause)
	}
	_, err = guid.Acquire(t.Context(), newStore(t, dir, 0, 1024))
	require.ErrorIs(t, err, guid.ErrInvalidWorker)
	_, err = guid.Acquire(t.Context(), newStore(t, dir, 0, 1), guid.WithClock(clock.NewMock()))
	require.ErrorIs(t, err, guid.ErrBeforeEpoch)
	_, err = guid.Acquire(t.Context(), nil)
	require.ErrorContains(t, err, "store is nil")
	assert.NoDirExists(t, dir)
}

func TestAnotherFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "store"), []byte("snowguid filestore 2\n"), 0o600))
	_, err := guid.Acquire(t.Context(), newStore(t, dir, 0, 1))
	require.ErrorContains(t, err, filepath.Join(dir, "store")+" is damaged or in another format")
}

func TestWorkerThatCannotBeLockedIsSkipped(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "0.lock"), 0o700))
	s := newStore(t, dir, 0, 1)
	g, err := guid.Acquire(t.Context(), s)
	require.NoError(t, err)
	defer func() { require.NoError(t, g.Close()) }()
	assert.EqualValues(t, 1, g.Worker())
	_, err = guid.Acquire(t.Context(), s)
	require.ErrorIs(t, err, guid.ErrNoWorker)
	require.ErrorContains(t, err, "0.lock")
}

func TestHolderWhoseLockWasDeletedCannotLowerItsHeirsMark(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	s := newStore(t, dir, 0, 0)
	former, err := s.Claim(ctx, guid.Standard(), t0)
	require.NoError(t, err)
	require.NoError(t, former.Extend(ctx, t0.Add(time.Second)))
	draft := filepath.Join(dir, "0.mark.draft123") // as if it had paused just before a rename
	require.NoError(t, os.WriteFile(draft, nil, 0o600))
	require.NoError(t, os.Remove(filepath.Join(dir, "0.lock")))

	heir, err := s.Claim(ctx, guid.Standard(), t0)
	require.NoError(t, err)
	assert.NoFileExists(t, draft)
	require.NoError(t, heir.Extend(ctx, t0.Add(time.Minute)))
	record := markFile(t, dir)
	require.ErrorIs(t, former.Extend(ctx, t0.Add(2*time.Second)), guid.ErrLeaseLost)
	require.NoError(t, former.Release(ctx, t0))
	assert.Equal(t, record, markFile(t, dir))
	require.NoError(t, heir.Release(ctx, t0))
}

func TestWindowSetsHowFarAHolderReserves(t *testing.T) {
	s, err := filestore.New(t.TempDir(), 0, 0, filestore.WithWindow(time.Hour))
	require.NoError(t, err)
	mock := clock.NewMock()
	mock.Set(t0)
	g, err := guid.Acquire(t.Context(), s, guid.WithClock(mock))
	require.NoError(t, err)
	assert.Equal(t, t0.Add(time.Hour), g.Stats().ReservedUntil)
	require.NoError(t, g.Close())
}

func TestEveryWorkerIsTakenOnceAndAnUnusedOneFirst(t *testing.T) {
	dir := t.TempDir()
	for worker, age := range []time.Duration{time.Minute, time.Hour, time.Second} {
		require.NoError(t, reserve(t, dir, int64(worker), t0.Add(-age)).Release(t.Context(), t0))
	}
	take := func(last int64) int64 {
		lease, err := newStore(t, dir, 0, last).Claim(t.Context(), guid.Standard(), t0)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, lease.Release(context.Background(), t0)) })
		worker, _, _ := lease.Info()
		return worker
	}
	assert.EqualValues(t, 3, take(3))
	assert.ElementsMatch(t, []int64{0, 1, 2}, []int64{take(3), take(3), take(3)})

	// These have no mark yet, so only their locks show that they are taken.
	var rest []int64
	for range 252 {
		rest = append(rest, take(255))
	}
	assert.False(t, slices.IsSorted(rest))
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(rest))), 252)
}
