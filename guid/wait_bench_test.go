package guid_test

// These benchmarks show what a crowd of waiting calls does to one plain call. Give -benchtime 5x.

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/stepclock"
)

func BenchmarkCancelWaiters(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("waiters=", n), func(b *testing.B) {
			var cancelling time.Duration
			for b.Loop() {
				wall := stepclock.New(clock.New(), 0)
				g, err := guid.NewGUID(1, guid.WithClock(wall), guid.WithMaxWait(time.Hour))
				benchCheck(b, err)
				_, err = g.NextID()
				benchCheck(b, err)
				wall.Step(-time.Minute)
				ctx, cancel := context.WithCancel(b.Context())
				var wg sync.WaitGroup
				for range n {
					wg.Go(func() { _, _ = g.Next(ctx) })
				}
				time.Sleep(time.Second) // for them all to queue
				began := time.Now()
				cancel()
				wg.Wait()
				cancelling += time.Since(began)
			}
			b.ReportMetric(float64(cancelling)/float64(b.N*n), "ns/waiter")
		})
	}
}

func BenchmarkNextAmongWaiters(b *testing.B) {
	const crowd, ahead = 100_000, 900 * time.Millisecond
	g := benchOpen(b, guid.Standard())
	for _, c := range []struct {
		name string
		wait func(until time.Time)
	}{
		{"Sleep", func(until time.Time) { time.Sleep(time.Until(until)) }},
		{"NextAfter", func(until time.Time) { _, _ = g.NextAfter(context.Background(), g.Layout().MinID(until)) }},
	} {
		b.Run("crowd="+c.name, func(b *testing.B) {
			var worstCalls, worstRounds time.Duration
			for b.Loop() {
				done := make(chan struct{})
				go func() {
					defer close(done)
					var wg sync.WaitGroup
					until := time.Now().Add(ahead)
					for range crowd {
						wg.Go(func() { c.wait(until) })
					}
					wg.Wait()
				}()
				call, round := benchWorstDelays(b, g, done)
				worstCalls, worstRounds = worstCalls+call, worstRounds+round
			}
			b.ReportMetric(worstCalls.Seconds()*1000/float64(b.N), "worst-call-ms")
			b.ReportMetric(worstRounds.Seconds()*1000/float64(b.N), "worst-round-ms")
		})
	}
}

// benchWorstDelays calls Next after each millisecond's sleep. It returns the longest call, and the longest
// round, which adds the wait for a processor.
func benchWorstDelays(b *testing.B, g *guid.GUID, done <-chan struct{}) (call, round time.Duration) {
	for {
		slept := time.Now()
		select {
		case <-done:
			return call, round
		case <-time.After(time.Millisecond):
		}
		began := time.Now()
		_, err := g.Next(context.Background())
		benchCheck(b, err)
		call, round = max(call, time.Since(began)), max(round, time.Since(slept))
	}
}
