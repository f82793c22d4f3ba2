package guid_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

func benchOpen(b *testing.B, l guid.Layout) *guid.GUID {
	g, err := guid.NewGUID(0, guid.WithLayout(l))
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, g.Close()) })
	return g
}

// benchCheck is require.NoError, cheap enough for a timed loop.
func benchCheck(b *testing.B, err error) {
	if err != nil {
		b.Fatal(err)
	}
}

func BenchmarkPresets(b *testing.B) {
	for _, name := range []string{"standard", "jssafe", "twitter", "discord", "instagram", "sonyflake", "nsq", "mastodon"} {
		l, err := guid.ParseLayout(name)
		require.NoError(b, err)
		b.Run("layout="+name, func(b *testing.B) {
			for g := benchOpen(b, l); b.Loop(); {
				_, err := g.Next(context.Background())
				benchCheck(b, err)
			}
			ticks := float64(b.Elapsed()) / float64(l.Tick)
			b.ReportMetric(100*float64(b.N)/ticks/float64(int64(1)<<l.SequenceBits), "%ceiling")
		})
	}
}

func BenchmarkFill(b *testing.B) {
	g := benchOpen(b, wide())
	for _, n := range []int{1, 16, 256, 10_000, 1_000_000} {
		b.Run(fmt.Sprint("size=", n), func(b *testing.B) {
			for ids := make([]guid.ID, n); b.Loop(); {
				benchCheck(b, g.Fill(context.Background(), ids))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(n), "ns/ID")
		})
	}
}

func BenchmarkNextAfter(b *testing.B) {
	g := benchOpen(b, wide())
	b.Run("prev=last", func(b *testing.B) {
		var prev guid.ID
		var err error
		for b.Loop() {
			prev, err = g.NextAfter(context.Background(), prev)
			benchCheck(b, err)
		}
	})
	b.Run("prev=forged", func(b *testing.B) {
		for forged := wide().MinID(time.Now().Add(time.Hour)); b.Loop(); {
			if _, err := g.NextAfter(context.Background(), forged); !errors.Is(err, guid.ErrFutureID) {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkGeneratorPerRequest(b *testing.B) {
	for layout := guid.WithLayout(wide()); b.Loop(); {
		g, err := guid.NewGUID(1, layout)
		benchCheck(b, err)
		_, err = g.NextID()
		benchCheck(b, errors.Join(err, g.Close()))
	}
}
