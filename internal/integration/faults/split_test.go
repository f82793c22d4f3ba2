//go:build unix

package faults

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/redisstore"
	"github.com/snowguid/snowguid/internal/redistest"
)

// direct returns c's store in this process, connected straight to s.
func (c config) direct(t *testing.T, s *redistest.Server) *redisstore.Store {
	store, err := redisstore.New(s.Client, "faults",
		redisstore.WithWorkers(c.First, c.Last), redisstore.WithWindow(c.Window), redisstore.WithMaxSkew(c.Skew))
	require.NoError(t, err)
	return store
}

// Sentinel and the replica lose the primary, which goes on serving the clients on its side.
//
// Every worker has been used, so primaries that drew from one half would both take its oldest. And
// the new primary serves enough newcomers to reach any worker of its half that it had forgotten.
func TestSentinelSplitLeavesTwoPrimaries(t *testing.T) {
	const half = 6
	f, old, successor := newFleet(t), redistest.Start(t, ""), redistest.Start(t, "")
	across, service := newCable(t, old.Addr), newCable(t, old.Addr)
	successor.Do("replicaof 127.0.0.1 " + across.port)
	successor.Await("info replication", "master_link_status:up")
	sentinel := redistest.StartSentinel(t, across.port)
	oldSide := config{Redis: service.addr, Window: window, Skew: skew, Last: 2*half - 1}
	newSide := oldSide
	newSide.Redis, newSide.Sentinel = sentinel.Addr, redistest.Primary

	for worker := range int64(2 * half) {
		g, err := guid.Acquire(t.Context(), oldSide.only(worker).direct(t, old), guid.WithLayout(layout()))
		require.NoError(t, err)
		require.NoError(t, g.Close())
	}
	live := []*holder{f.start(oldSide.only(1)), f.start(oldSide), f.start(newSide)}
	old.AwaitCopy(successor)

	across.cut()
	live = append(live, f.start(oldSide))
	sentinel.Await("sentinel get-master-addr-by-name "+redistest.Primary, successor.Port)
	live = append(live, f.start(newSide))
	for range half {
		for _, h := range []*holder{f.start(oldSide), f.start(newSide)} {
			h.close()
		}
	}
	for _, h := range live {
		h.outlast(0)
	}
	for _, s := range []*redistest.Server{old, successor} {
		require.Contains(t, s.Client.Info(t.Context(), "replication").Val(), "role:master")
	}

	across.plug(old.Addr)
	old.Await("info replication", "role:slave")
	service.plug(successor.Addr)
	live = append(live, f.start(oldSide), f.start(newSide))
	live[0].outlast(fence) // by when every lease that the old primary gave has run out
	for _, h := range live {
		h.outlast(0)
	}
}

// Two servers take turns to be promoted while the other runs on. Six children on skewed clocks are
// killed, closed, frozen and moved from side to side.
func TestSoakTwoPrimaries(t *testing.T) {
	rng, upTo := soakRand(t)
	f, primary, other := newFleet(t), redistest.Start(t, ""), redistest.Start(t, "")
	other.Follow(primary)
	c := config{Window: 150 * ms, Skew: 100 * ms, Last: 63}
	var cables [6]*cable
	var holders [len(cables)]*holder
	spawn := func(i int) {
		c.Redis = cables[i].addr
		holders[i] = f.spawn(c.offset(upTo(120*ms) - 60*ms))
	}
	for i := range holders {
		cables[i] = newCable(t, primary.Addr)
		spawn(i)
	}
	// Two servers that split before there is a store would each begin with the same half.
	holders[0].awaitLine("ready")
	primary.AwaitCopy(other)
	move := func(i int) { cables[i].plug([]string{primary.Addr, other.Addr}[rng.IntN(2)]) }
	faults := []func(int){
		func(i int) { holders[i].kill(); move(i); spawn(i) },
		func(i int) { _ = holders[i].stdin.Close(); move(i); spawn(i) },
		func(i int) { // unlike freeze, this allows for a child whose start has failed
			_ = holders[i].cmd.Process.Signal(syscall.SIGSTOP)
			time.Sleep(upTo(2 * c.Window))
			_ = holders[i].cmd.Process.Signal(syscall.SIGCONT)
		},
		move,
	}
	const perSplit = 5 // faults, of which the split is one
	for range *soak / perSplit {
		other.Do("replicaof no one")
		for i := range cables {
			move(i)
		}
		for range perSplit - 1 {
			faults[rng.IntN(len(faults))](rng.IntN(len(holders)))
			time.Sleep(upTo(c.Window + c.Skew))
		}
		primary, other = other, primary
		other.Do("replicaof 127.0.0.1 " + primary.Port)
		for _, cable := range cables {
			cable.plug(primary.Addr)
		}
		time.Sleep(c.Window + c.Skew) // until the cut-off side's holders have come over or run out
		freeExpired(t, c.direct(t, primary))
		other.Await("info replication", "master_link_status:up")
		primary.AwaitCopy(other)
	}
	t.Logf("%d faults, of which %d splits; %d processes got a worker", *soak, *soak/perSplit, f.issuers())
	f.start(c)
}

// freeExpired does what a day's idleness would, so that each half of a small pool keeps spare workers.
func freeExpired(t *testing.T, store guid.ManagedStore) {
	workers, err := store.Workers(t.Context())
	require.NoError(t, err)
	for _, w := range workers {
		if w.State != guid.WorkerExpired {
			continue
		}
		if err := store.Reset(t.Context(), w.Worker, false); !errors.Is(err, guid.ErrWorkerHeld) { // it may have woken
			assert.NoError(t, err)
		}
	}
}
