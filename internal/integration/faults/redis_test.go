//go:build unix

package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/internal/redistest"
)

// contend has a newcomer ask for a worker just after a fault, before the live holder can react.
// The holder must keep its worker and fail no call. Of two workers, it should have the one in the
// half that the server now draws from, which is the one that the newcomer would choose.
func (f *fleet) contend(live *holder, worker int64, newcomer config) {
	h := f.start(newcomer)
	live.progress()
	h.progress()
	assert.Equal(f.t, []int64{worker, 1 - worker}, []int64{live.worker(), h.worker()})
	live.requireNoFailedCall()
}

func TestHolderStoppedPastItsWindowIsTakenOver(t *testing.T) {
	f, s := newFleet(t), redistest.Start(t, "")
	stopped := f.start(onRedis(s, 1).offset(200 * ms))
	stopped.freeze()
	require.Zero(t, stopped.worker(), "a new hash draws from the even half")
	heir := f.start(onRedis(s, 0).offset(-200 * ms))
	heir.requireAfter(stopped)
	stopped.thaw()
	stopped.outlast(500 * ms)
	assert.Equal(t, []int64{1, 0}, []int64{stopped.worker(), heir.worker()})
	heir.requireNoFailedCall()
}

func TestLiveHolderRidesOutDataLoss(t *testing.T) {
	for name, lose := range map[string]func(*redistest.Server){
		"FLUSHALL":       func(s *redistest.Server) { s.Do("flushall") },
		"FLUSHALL twice": func(s *redistest.Server) { s.Do("flushall"); time.Sleep(window / 2); s.Do("flushall") },
		"empty restart":  func(s *redistest.Server) { s.Kill(); s.Run() },
	} {
		t.Run(name, func(t *testing.T) {
			f, s := newFleet(t), redistest.Start(t, "")
			live := f.start(onRedis(s, 1).offset(300 * ms))
			lose(s)
			f.contend(live, 0, onRedis(s, 1).offset(-300*ms))
		})
	}
}

// The holder is dead, so only the fence remembers what it used.
func TestFenceCoversADeadHolderOnAFastClock(t *testing.T) {
	f, s := newFleet(t), redistest.Start(t, "")
	dead := f.start(onRedis(s, 0).offset(300 * ms))
	s.Do("flushall")
	dead.outlast(300*ms + window/2)
	dead.kill()
	s.Do("flushall")
	f.start(onRedis(s, 0).offset(-300 * ms)).requireAfter(dead)
}

// In the snapshot, worker 0 still belongs to a stopped holder that has since been taken over.
func TestRestartFromAStaleSnapshot(t *testing.T) {
	f, s := newFleet(t), redistest.Start(t, "")
	former := f.start(onRedis(s, 1))
	former.freeze()
	require.Zero(t, former.worker(), "a new hash draws from the even half")
	s.Do("save")
	live := f.start(onRedis(s, 0))
	s.Kill()
	s.Run()
	former.thaw()
	former.outlast(fence)
	live.progress()
	assert.Equal(t, []int64{0, 1}, []int64{live.worker(), former.worker()})
	live.requireNoFailedCall()
}

// The promoted replica has a hash, but has never heard of the holder, who cannot reach it.
func TestStaleReplicaIsPromoted(t *testing.T) {
	f, primary, replica := newFleet(t), redistest.Start(t, ""), redistest.Start(t, "")
	replica.Follow(primary)
	f.start(onRedis(primary, 0)).close()
	primary.AwaitCopy(replica)
	replica.Do("replicaof no one")
	stranded := f.start(onRedis(primary, 0))
	primary.Kill()
	f.start(onRedis(replica, 0)).requireAfter(stranded)
	stranded.awaitLine("lease lost")
}

// Back on the first server the run_id is as before, and only the master_replid tells of the loss.
func TestFailoverThereAndBack(t *testing.T) {
	f, a, b := newFleet(t), redistest.Start(t, ""), redistest.Start(t, "")
	b.Follow(a)
	f.start(onRedis(a, 1)).close()
	a.AwaitCopy(b)
	b.Do("replicaof no one")
	live := f.start(onRedis(a, 1))
	a.Follow(b)
	a.Do("replicaof no one")
	f.contend(live, 0, onRedis(a, 1))
}

func TestSentinelFailover(t *testing.T) {
	f, primary, replica := newFleet(t), redistest.Start(t, ""), redistest.Start(t, "")
	replica.Follow(primary)
	sentinel := redistest.StartSentinel(t, primary.Port)
	c := config{Redis: sentinel.Addr, Sentinel: redistest.Primary, Window: 7 * time.Second, Skew: skew, Last: 1}
	live := f.start(c.only(1))
	primary.Kill()
	sentinel.Await("sentinel get-master-addr-by-name "+redistest.Primary, replica.Port)
	f.contend(live, 1, c)
}

func TestOneNodeCluster(t *testing.T) {
	f, s := newFleet(t), redistest.StartCluster(t, 1)[0]
	c := onRedis(s, 1)
	c.Cluster = true
	live := f.start(c)
	s.Do("flushall")
	f.contend(live, 0, c)
}

func TestHolderHealsAfterALongOutage(t *testing.T) {
	f, s := newFleet(t), redistest.Start(t, "")
	h := f.start(onRedis(s, 0))
	s.Kill()
	h.awaitLine("lease lost")
	s.Run()
	h.outlast(0)
}

func TestLostRepliesRepeatScriptsHarmlessly(t *testing.T) {
	f, s := newFleet(t), redistest.Start(t, "")
	p := newProxy(t, s.Addr)
	c := onRedis(s, 0)
	f.start(c).close()
	c.Redis = p.addr
	p.loseEvery.Store(2)
	for range 3 {
		h := f.start(c)
		h.outlast(window / 2)
		h.close()
		h.requireNoFailedCall()
	}
	assert.Greater(t, p.lost.Load(), int64(6))
}

// The first holder's claim, renewals and release all arrive again after its successor's work.
func TestLateScriptsChangeNothingThatMatters(t *testing.T) {
	f, s := newFleet(t), redistest.Start(t, "")
	p := newProxy(t, s.Addr)
	c := onRedis(s, 0)
	f.start(c).close()
	early := c.offset(100 * ms)
	early.Redis = p.addr
	f.start(early).close()

	second := f.start(c.offset(250 * ms))
	p.replay(t)
	second.close()
	p.replay(t)
	third := f.start(c.offset(-250 * ms))
	third.requireAfter(second)

	s.Do("flushall")
	p.replay(t)
	third.outlast(fence)
	second.requireNoFailedCall()
}

func TestServerThatAcceptsAndNeverAnswers(t *testing.T) {
	f, s := newFleet(t), redistest.Start(t, "")
	p := newProxy(t, s.Addr)
	c := onRedis(s, 0)
	c.Redis = p.addr
	h := f.start(c)
	p.silent.Store(true)
	h.awaitLine("no answer")
	p.silent.Store(false)
	h.outlast(0)

	p.silent.Store(true)
	require.NoError(t, h.stdin.Close())
	h.awaitLine("its worker was not released")
	f.start(onRedis(s, 0)).requireAfter(h)
}

func TestWildClockSpoilsNothing(t *testing.T) {
	f, s := newFleet(t), redistest.Start(t, "")
	c := onRedis(s, 0)
	f.refused(c.offset(5*time.Hour), "ahead of the server's")
	f.refused(c.offset(-5*time.Hour-time.Minute), "clock is behind by 5h")
	assert.Zero(t, s.Client.DBSize(t.Context()).Val())

	h := f.start(c)
	h.tell("5h")
	h.outlast(fence)
	h.tell("-5h")
	h.outlast(0)
	h.close()
	f.start(c).requireAfter(h)
}
