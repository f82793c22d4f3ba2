package compare

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
)

// viaNextAfter passes each call the ID before it, as replies in one conversation do.
func viaNextAfter(g *guid.GUID) func([]guid.ID) error {
	ctx := context.Background()
	return func(ids []guid.ID) (err error) {
		for i, prev := 0, ids[len(ids)-1]; i < len(ids) && err == nil; i++ {
			prev, err = g.NextAfter(ctx, prev)
			ids[i] = prev
		}
		return err
	}
}

// BenchmarkBursts covers what the report's sweep does not: other sizes, other calls, and an acquired
// generator. ns/op is per ID, and x-bwmarrin is our speed over that library's.
func BenchmarkBursts(b *testing.B) {
	g, err := guid.NewGUID(1)
	require.NoError(b, err)
	store, err := filestore.New(b.TempDir(), 2, 2)
	require.NoError(b, err)
	acquired, err := guid.Acquire(b.Context(), store, guid.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(b, err)
	defer acquired.Close()
	node, err := newNode(guid.Standard())
	require.NoError(b, err)
	for _, c := range []struct {
		name string
		fill func([]guid.ID) error
	}{{"Next", viaNext(g)}, {"NextID", viaNextID(g)}, {"NextAfter", viaNextAfter(g)}, {"Fill", viaFill(g)}, {"acquired", viaNext(acquired)}} {
		for _, n := range []int{1, 2, 10, 50, 520, 2000} {
			b.Run(fmt.Sprintf("call=%s/burst=%d", c.name, n), func(b *testing.B) {
				net, _, err := AfterSleep([]Call{burst(c.fill, n), burst(viaNode(node), n)}, b.N)
				require.NoError(b, err)
				b.ReportMetric(net[0]/float64(n), "ns/op")
				b.ReportMetric(net[1]/net[0], "x-bwmarrin")
			})
		}
	}
}

// together sleeps, makes each call on a goroutine of its own, and returns the stopwatch's counts
// for all of them, added up. A goroutine takes longer to wake than a burst lasts, so as many as can
// run at once first wait for each other.
func together(calls []Call) (counts float64, err error) {
	time.Sleep(Pause)
	var started, total atomic.Int64
	var wg sync.WaitGroup
	errs, parallel := make([]error, len(calls)), int64(min(len(calls), runtime.GOMAXPROCS(0)))
	for i, call := range calls {
		wg.Go(func() {
			for started.Add(1); started.Load() < parallel; {
				continue
			}
			began := stamp()
			errs[i] = call()
			total.Add(stamp() - began)
		})
	}
	wg.Wait()
	return float64(total.Load()), errors.Join(errs...)
}

// BenchmarkBurstsTogether has several goroutines make a burst each, at the same moment. Only
// x-bwmarrin, our speed over that library's, is of use: ns/op is mostly the sleep.
func BenchmarkBurstsTogether(b *testing.B) {
	g, err := guid.NewGUID(1)
	require.NoError(b, err)
	node, err := newNode(guid.Standard())
	require.NoError(b, err)
	for _, goroutines := range []int{2, 4, 16} {
		for _, n := range []int{1, 10, 100} {
			var sides [3][]Call // nothing, ours and theirs
			for range goroutines {
				for i, call := range [...]Call{func() error { return nil }, burst(viaNext(g), n), burst(viaNode(node), n)} {
					sides[i] = append(sides[i], call)
				}
			}
			b.Run(fmt.Sprintf("goroutines=%d/burst=%d", goroutines, n), func(b *testing.B) {
				var counts [len(sides)][]float64
				for b.Loop() {
					for i, calls := range sides {
						c, err := together(calls)
						require.NoError(b, err)
						counts[i] = append(counts[i], c)
					}
				}
				empty := Median(counts[0])
				b.ReportMetric((Median(counts[2])-empty)/(Median(counts[1])-empty), "x-bwmarrin")
			})
		}
	}
}
