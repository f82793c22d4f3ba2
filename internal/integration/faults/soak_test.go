//go:build unix

package faults

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/internal/redistest"
)

var (
	soak = flag.Int("soak", 0, "run the soak tests, with this many faults each")
	seed = flag.Uint64("seed", 1, "seed of the soak tests")
)

func soakRand(t *testing.T) (*rand.Rand, func(time.Duration) time.Duration) {
	if *soak == 0 {
		t.Skip("give -soak 1000 to run it")
	}
	rng := rand.New(rand.NewPCG(*seed, 0))
	return rng, func(limit time.Duration) time.Duration { return time.Duration(rng.Int64N(int64(limit))) }
}

// Sixteen workers are too few for a kill every 0.2 s, so restarts meet marks that have not passed.
func TestSoakKills(t *testing.T) {
	rng, upTo := soakRand(t)
	f, c := newFleet(t), config{Dir: t.TempDir(), Last: 15}
	var holders [4]*holder
	for i := range holders {
		holders[i] = f.start(c)
	}
	for range *soak {
		i := rng.IntN(len(holders))
		time.Sleep(upTo(20 * ms))
		holders[i].kill()
		c.Offset, c.MaxDrift = upTo(900*ms), time.Duration(rng.IntN(2))*100*ms
		if rng.IntN(4) == 0 { // an extra kill, somewhere in start-up or the first write
			h := f.spawn(c)
			time.Sleep(upTo(10 * ms))
			h.kill()
		}
		holders[i] = f.start(c)
	}
}

// With the default window, a restart begins at each point of the renewal cycle, including the worst.
func TestSoakFiveSecondRestarts(t *testing.T) {
	soakRand(t)
	f, s := newFleet(t), redistest.Start(t, "")
	h := f.start(config{Redis: s.Addr, Window: 10 * time.Second, Skew: 2 * time.Second})
	record := func() string { return s.Client.HGet(t.Context(), "snowguid:faults", "0").Val() }
	for _, sinceRenewal := range []time.Duration{0, time.Second, 2 * time.Second, 3 * time.Second, 3300 * ms} {
		before := record()
		require.Eventually(t, func() bool { return record() != before }, patience, 5*ms)
		time.Sleep(sinceRenewal)
		s.Kill()
		time.Sleep(5 * time.Second)
		s.Run()
		h.outlast(5 * time.Second)
	}
	h.requireNoFailedCall()
}

// Six children, on skewed clocks, compete for four workers.
func TestSoakRedis(t *testing.T) {
	rng, upTo := soakRand(t)
	f, s, twin := newFleet(t), redistest.Start(t, ""), redistest.Start(t, "")
	p := newProxy(t, s.Addr)
	c := config{Redis: p.addr, Window: 150 * ms, Skew: 100 * ms, Last: 3}
	var holders [6]*holder
	for i := range holders {
		holders[i] = f.spawn(c)
	}
	require.Eventually(t, func() bool { return len(p.latest()) > 0 }, patience, 5*ms, "a request to replay")
	faults := []func(){
		func() { s.Do("flushall") },
		func() { s.Kill(); s.Run() },
		func() { s.Do("save"); time.Sleep(upTo(2 * c.Window)); s.Kill(); s.Run() },
		func() { s.Follow(twin); s.Do("replicaof no one") },
		func() { p.replay(t) },
		func() { p.loseEvery.Store(2); time.Sleep(c.Window); p.loseEvery.Store(0) },
		func() { s.Do("client pause 200"); s.Do("ping") },
	}
	for range *soak {
		i := rng.IntN(len(holders))
		holders[i].kill()
		holders[i] = f.spawn(c.offset(upTo(120*ms) - 60*ms))
		faults[rng.IntN(len(faults))]()
		time.Sleep(upTo(2 * (c.Window + c.Skew)))
	}
	t.Logf("%d faults; %d processes got a worker", *soak, f.issuers())
	f.start(c)
}

// issuers kills every child, and counts those that issued an ID.
func (f *fleet) issuers() (n int) {
	for _, h := range f.holders {
		h.kill()
		n += min(len(h.ids), 1)
	}
	return n
}
