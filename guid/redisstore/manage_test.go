package redisstore_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/redisstore"
	"github.com/snowguid/snowguid/internal/redistest"
)

func states(t *testing.T, s guid.ManagedStore) map[int64]guid.WorkerState {
	workers, err := s.Workers(t.Context())
	require.NoError(t, err)
	states := map[int64]guid.WorkerState{}
	for _, w := range workers {
		states[w.Worker] = w.State
	}
	return states
}

// withEveryState adds a held worker 2, a damaged 3, and a 4 that is a year ahead.
func withEveryState(t *testing.T) *redistest.Server {
	server := withVersion1(t)
	mustClaim(t, newStore(t, server.Client, only(2)))
	set(t, server, "3", "garbage")
	set(t, server, "4", in(year)+" 0 TOKEN")
	return server
}

func TestListingChangesNothingAndNeedsNoSettings(t *testing.T) {
	server := withEveryState(t)
	s := newStore(t, server.Client, only(9), redisstore.WithWindow(time.Second))
	before := fields(t, server)
	want := map[int64]guid.WorkerState{0: guid.WorkerFree, 1: guid.WorkerExpired, 2: guid.WorkerHeld, 3: guid.WorkerDamaged, 4: guid.WorkerExpired}
	assert.Equal(t, want, states(t, s))
	restartFromSnapshot(server)
	assert.Equal(t, want, states(t, s))
	assert.Equal(t, before, fields(t, server), "not even after a restart")

	requireFenced(t, newStore(t, server.Client))
	want[4] = guid.WorkerFree
	assert.Equal(t, want, states(t, s), "records from before the fence are listed")
}

func TestHashThatDoesNotExistIsNotMadeByAnOperator(t *testing.T) {
	server := redistest.Start(t, "")
	s := newStore(t, server.Client)
	assert.Empty(t, states(t, s))
	require.ErrorIs(t, s.Reset(t.Context(), 0, true), guid.ErrInvalidWorker)
	assert.Empty(t, fields(t, server))
}

func TestResetRefusesWhatIsHeldOrUnsafe(t *testing.T) {
	server := withEveryState(t)
	s, before := newStore(t, server.Client), fields(t, server)
	require.ErrorIs(t, s.Reset(t.Context(), 2, true), guid.ErrWorkerHeld)
	require.ErrorIs(t, s.Reset(t.Context(), 3, false), guid.ErrUnsafeReset)
	require.ErrorIs(t, s.Reset(t.Context(), 4, false), guid.ErrUnsafeReset)
	assert.Equal(t, before, fields(t, server))
}

func TestResetFreesAWorker(t *testing.T) {
	server, began := withEveryState(t), time.Now().Truncate(time.Millisecond)
	s := newStore(t, server.Client)
	floor := func(worker int64, force bool) time.Time {
		require.NoError(t, s.Reset(t.Context(), worker, force))
		require.Equal(t, guid.WorkerFree, states(t, s)[worker])
		_, floor, _ := mustClaim(t, newStore(t, server.Client, only(worker))).Info()
		return floor
	}
	assert.Equal(t, int64(1767225800456), floor(1, false).UnixMilli())
	far := floor(4, true)
	assert.WithinRange(t, far, began, time.Now())
	damaged := floor(3, true)
	assert.WithinRange(t, damaged, began.Add(10*time.Second), time.Now().Add(12*time.Second), "it may have a holder")
}

// Until a fence has passed, a record that looks expired may have a holder that has yet to come back.
func TestResetWaitsForTheFence(t *testing.T) {
	server := withVersion1(t)
	restartFromSnapshot(server)
	s := newStore(t, server.Client)
	require.ErrorIs(t, s.Reset(t.Context(), 1, true), guid.ErrWorkerHeld)
	requireFenced(t, s)
	require.ErrorIs(t, s.Reset(t.Context(), 1, true), guid.ErrWorkerHeld)

	fence := in(-time.Second)
	set(t, server, "fence", fence)
	require.NoError(t, s.Reset(t.Context(), 1, false))
	assert.Equal(t, guid.WorkerFree, states(t, s)[1])
	assert.Equal(t, fence+" "+fence+" ", fields(t, server)["1"], "the fence covers what the record missed")
}

func TestReservationOutlastsAFence(t *testing.T) {
	server := withVersion1(t)
	s := newStore(t, server.Client, only(5))
	require.NoError(t, s.Reserve(t.Context(), guid.Standard(), 5, "backfill"))
	restartFromSnapshot(server)
	requireFenced(t, s)
	set(t, server, "fence", in(-time.Second))
	_, err := claim(t, s)
	require.ErrorIs(t, err, guid.ErrNoWorker)
	workers, err := s.Workers(t.Context())
	require.NoError(t, err)
	assert.Contains(t, workers, guid.WorkerInfo{Worker: 5, State: guid.WorkerReserved, Holder: "backfill"})
}
