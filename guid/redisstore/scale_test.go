package redisstore_test

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/redisstore"
	"github.com/snowguid/snowguid/internal/redistest"
)

// withHolders starts a server whose hash for l has n workers held, the first half first as claims leave it.
func withHolders(tb testing.TB, l guid.Layout, n int) *redistest.Server {
	server := redistest.Start(tb, "")
	hash := pinned(tb, server, "redisstore-v1.json")
	delete(hash, "0")
	delete(hash, "1")
	hash["layout"] = l.String()
	size := 1 << l.WorkerBits
	for i := range n {
		hash[strconv.Itoa(2*i%size+2*i/size)] = in(time.Hour) + " 0 K7QHZ3M2XW5RD4TB6NJ2VYAFCEx6170692d373a34323432"
	}
	require.NoError(tb, server.Client.HSet(tb.Context(), key, hash).Err())
	return server
}

func TestThousandsStartAtOnce(t *testing.T) {
	server := withHolders(t, guid.Sonyflake(), 0)
	stores := make([]*redisstore.Store, 16) // each stands for a process
	for i := range stores {
		stores[i] = newStore(t, server.NewClient())
	}
	generators, errs := make([]*guid.GUID, fleetSize(4096)), make([]error, fleetSize(4096))
	var wg sync.WaitGroup
	start := make(chan struct{})
	for i := range generators {
		wg.Go(func() {
			<-start
			generators[i], errs[i] = guid.Acquire(t.Context(), stores[i%len(stores)], guid.WithLayout(guid.Sonyflake()))
		})
	}
	close(start)
	wg.Wait()
	workers := map[int64]bool{}
	for _, g := range generators {
		if g != nil {
			workers[g.Worker()] = true
			wg.Go(func() { _ = g.Close() }) // on a busy machine a release can time out, which is safe
		}
	}
	wg.Wait()
	require.NoError(t, errors.Join(errs...))
	assert.Len(t, workers, len(generators))
}

// scriptTime returns how long the server has spent in scripts.
func scriptTime(b *testing.B, server *redistest.Server) float64 {
	found := regexp.MustCompile(`cmdstat_evalsha:calls=\d+,usec=(\d+)`).FindStringSubmatch(server.Client.Info(b.Context(), "commandstats").Val())
	require.NotNil(b, found)
	micros, err := strconv.ParseFloat(found[1], 64)
	require.NoError(b, err)
	return micros * 1000
}

func BenchmarkClaim(b *testing.B) {
	for _, pool := range []struct {
		layout guid.Layout
		held   int
	}{
		{guid.Standard(), 0}, {guid.Standard(), 512}, {guid.Standard(), 922},
		{guid.Sonyflake(), 0}, {guid.Sonyflake(), 10_000}, {guid.Sonyflake(), 32_768}, {guid.Sonyflake(), 58_982},
	} {
		b.Run(fmt.Sprintf("%d_of_%d", pool.held, 1<<pool.layout.WorkerBits), func(b *testing.B) {
			server := withHolders(b, pool.layout, pool.held)
			s := newStore(b, server.Client)
			claimAndUndo := func() time.Duration {
				began := time.Now()
				lease, err := s.Claim(b.Context(), pool.layout, began)
				took := time.Since(began)
				require.NoError(b, err)
				worker, _, _ := lease.Info()
				server.Do(fmt.Sprint("hdel ", key, " ", worker))
				return took
			}
			claimAndUndo() // loads the script
			before, wall := scriptTime(b, server), time.Duration(0)
			for b.Loop() {
				wall += claimAndUndo()
			}
			b.ReportMetric(float64(wall)/float64(b.N), "ns/op")
			b.ReportMetric((scriptTime(b, server)-before)/float64(b.N), "server-ns/op")
		})
	}
}
