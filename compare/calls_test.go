package compare

// These benchmarks time the ways to get an ID, beyond those in the table of schemes.

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
	"github.com/snowguid/snowguid/guid/redisstore"
	"github.com/snowguid/snowguid/internal/host"
	"github.com/snowguid/snowguid/internal/redistest"
)

func open(b *testing.B, l guid.Layout) *guid.GUID {
	g, err := guid.NewGUID(1, guid.WithLayout(l))
	require.NoError(b, err)
	return g
}

func generate[T any](fill func([]T) error) Work { return entry(Scheme{}, fill, nil).Generate }

// BenchmarkClock is the least that a call with true time can cost: a reading, and an atomic add.
func BenchmarkClock(b *testing.B) {
	var count atomic.Int64
	b.Run("source=monotonic", func(b *testing.B) {
		for began := time.Now(); b.Loop(); count.Add(1) {
			time.Since(began)
		}
	})
	if cycles := host.CycleCounter(); cycles != nil {
		b.Run("source=cycles", func(b *testing.B) {
			for ; b.Loop(); count.Add(1) {
				cycles()
			}
		})
	}
}

func BenchmarkGoroutines(b *testing.B) {
	for _, c := range []struct {
		name   string
		layout guid.Layout
	}{{"wide", Wide()}, {"standard", guid.Standard()}} {
		node, err := newNode(c.layout)
		require.NoError(b, err)
		for _, n := range []int{1, 2, 8, 1000, 10_000} {
			name := fmt.Sprintf("layout=%s/goroutines=%d/lib=", c.name, n)
			bench(b, name+"snowguid", generate(viaNext(open(b, c.layout))).Among(n))
			bench(b, name+"bwmarrin", generate(viaNode(node)).Among(n))
		}
	}
}

func BenchmarkPresets(b *testing.B) {
	for name, l := range map[string]guid.Layout{
		"standard": guid.Standard(), "jssafe": guid.JSSafe(), "twitter": guid.Twitter(), "discord": guid.Discord(),
		"instagram": guid.Instagram(), "sonyflake": guid.Sonyflake(), "nsq": guid.NSQ(),
	} {
		b.Run("layout="+name, func(b *testing.B) {
			cost, err := generate(viaNext(open(b, l))).Measure(b.N)
			require.NoError(b, err)
			b.ReportMetric(100*CeilingNS(l)/cost.WallNS, "%ceiling")
		})
	}
}

func BenchmarkFill(b *testing.B) {
	g := open(b, Wide())
	for _, n := range []int{1, 16, 256, 10_000, 1_000_000} {
		b.Run(fmt.Sprint("size=", n), func(b *testing.B) {
			for ids := make([]guid.ID, n); b.Loop(); {
				check(b, g.Fill(context.Background(), ids))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(n), "ns/ID")
		})
	}
}

func BenchmarkNextAfter(b *testing.B) {
	g := open(b, Wide())
	b.Run("prev=last", func(b *testing.B) {
		var prev guid.ID
		var err error
		for b.Loop() {
			prev, err = g.NextAfter(context.Background(), prev)
			check(b, err)
		}
	})
	b.Run("prev=forged", func(b *testing.B) {
		for forged := Wide().MinID(time.Now().Add(time.Hour)); b.Loop(); {
			if _, err := g.NextAfter(context.Background(), forged); !errors.Is(err, guid.ErrFutureID) {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkGeneratorPerRequest(b *testing.B) {
	for wide := guid.WithLayout(Wide()); b.Loop(); {
		g, err := guid.NewGUID(1, wide)
		check(b, err)
		_, err = g.NextID()
		check(b, errors.Join(err, g.Close()))
	}
}

func BenchmarkStores(b *testing.B) {
	bench(b, "op=Next/store=none", generate(viaNext(open(b, Wide()))))
	files, err := filestore.New(b.TempDir(), 0, 3)
	require.NoError(b, err)
	benchStore(b, "file", files)
	fleet, err := redisstore.New(redistest.Start(b, "").Client, "bench", redisstore.WithWindow(time.Second), redisstore.WithMaxSkew(time.Second))
	require.NoError(b, err)
	benchStore(b, "redis", fleet)
}

// BenchmarkMassStart fills a directory's whole pool at once.
func BenchmarkMassStart(b *testing.B) {
	for b.Loop() {
		s, err := filestore.New(b.TempDir(), 0, 1023)
		check(b, err)
		generators, errs := make([]*guid.GUID, 1024), make([]error, 1024)
		var wg sync.WaitGroup
		for i := range generators {
			wg.Go(func() { generators[i], errs[i] = guid.Acquire(b.Context(), s) })
		}
		wg.Wait()
		b.StopTimer()
		check(b, errors.Join(errs...))
		for _, g := range generators {
			check(b, g.Close())
		}
		b.StartTimer()
	}
}

func benchStore(b *testing.B, name string, s guid.Store) {
	acquire := func() *guid.GUID {
		g, err := guid.Acquire(b.Context(), s, guid.WithLayout(Wide()))
		require.NoError(b, err)
		return g
	}
	g := acquire()
	bench(b, "op=Next/store="+name, generate(viaNext(g)))
	require.NoError(b, g.Close())

	// One worker is now left as kill -9 leaves it: with a mark a window ahead.
	lease, err := s.Claim(b.Context(), Wide(), time.Now())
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
			check(b, errors.Join(err, g.Close()))
		}
		b.ReportMetric(float64(acquiring)/float64(b.N), "Acquire-ns/op")
	})
}

// check is require.NoError, cheap enough for a timed loop.
func check(b *testing.B, err error) {
	if err != nil {
		b.Fatal(err)
	}
}
