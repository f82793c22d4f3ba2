package stores

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
	"github.com/snowguid/snowguid/guid/redisstore"
	"github.com/snowguid/snowguid/internal/redistest"
)

// wide allows so many IDs in a tick that no call waits.
var wide = guid.Layout{Epoch: guid.Standard().Epoch, Tick: time.Millisecond, TimeBits: 41, WorkerBits: 2, SequenceBits: 20}

func BenchmarkStores(b *testing.B) {
	g, err := guid.NewGUID(1, guid.WithLayout(wide))
	require.NoError(b, err)
	benchNext(b, "none", g)
	files, err := filestore.New(b.TempDir(), 0, 3)
	require.NoError(b, err)
	benchStore(b, "file", files)
	fleet, err := redisstore.New(redistest.Start(b, "").Client, "bench", redisstore.WithWindow(time.Second), redisstore.WithMaxSkew(time.Second))
	require.NoError(b, err)
	benchStore(b, "redis", fleet)
}

func benchStore(b *testing.B, name string, s guid.Store) {
	acquire := func() *guid.GUID {
		g, err := guid.Acquire(b.Context(), s, guid.WithLayout(wide))
		require.NoError(b, err)
		return g
	}
	benchNext(b, name, acquire())

	// One worker is now left as kill -9 leaves it: with a mark a window ahead.
	lease, err := s.Claim(b.Context(), wide, time.Now())
	require.NoError(b, err)
	_, _, window := lease.Info()
	mark := time.Now().Add(window).Truncate(time.Millisecond)
	require.NoError(b, errors.Join(lease.Extend(b.Context(), mark), lease.Release(b.Context(), mark)))
	b.Run("op=Acquire+Next+Close/store="+name, func(b *testing.B) {
		var acquiring time.Duration
		for b.Loop() {
			began := time.Now()
			g := acquire()
			acquiring += time.Since(began)
			_, err := g.NextID()
			require.NoError(b, errors.Join(err, g.Close()))
		}
		b.ReportMetric(float64(acquiring)/float64(b.N), "Acquire-ns/op")
	})
}

func benchNext(b *testing.B, name string, g *guid.GUID) {
	b.Run("op=Next/store="+name, func(b *testing.B) {
		for b.Loop() {
			if _, err := g.Next(context.Background()); err != nil {
				b.Fatal(err)
			}
		}
	})
	require.NoError(b, g.Close())
}
