package sqlstore

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

func benchOn(b *testing.B, run func(*testing.B, database)) {
	for _, k := range direct {
		b.Run(k.name, func(b *testing.B) { run(b, k.start(b)) })
	}
}

// It includes the first connection, and creating the tables.
func BenchmarkFirstAcquire(b *testing.B) {
	benchOn(b, func(b *testing.B, d database) {
		for b.Loop() {
			db := d.open(b, d.dsn)
			g, err := guid.Acquire(b.Context(), d.named(b, db, "messages"))
			b.StopTimer()
			require.NoError(b, err)
			require.NoError(b, g.Close())
			require.NoError(b, db.Close())
			d.dropTables()
			b.StartTimer()
		}
	})
}

// It includes the first connection, to a server whose caches are empty.
func BenchmarkAcquireAfterARestart(b *testing.B) {
	benchOn(b, func(b *testing.B, d database) {
		acquire := func() {
			g, err := guid.Acquire(b.Context(), d.store(b))
			b.StopTimer()
			require.NoError(b, err)
			require.NoError(b, g.Close())
			d.Kill()
			d.Run()
			b.StartTimer()
		}
		for acquire(); b.Loop(); {
			acquire()
		}
	})
}

func BenchmarkLaterAcquire(b *testing.B) {
	benchOn(b, func(b *testing.B, d database) {
		store := d.store(b)
		first, err := guid.Acquire(b.Context(), store)
		require.NoError(b, err)
		require.NoError(b, first.Close())
		for b.Loop() {
			g, err := guid.Acquire(b.Context(), store)
			b.StopTimer()
			require.NoError(b, err)
			require.NoError(b, g.Close())
			b.StartTimer()
		}
	})
}

func BenchmarkEveryWorkerStartsAtOnce(b *testing.B) {
	benchOn(b, func(b *testing.B, d database) {
		for _, s := range []spread{oneStore, manyStores, manyPools} {
			b.Run(s.name, func(b *testing.B) {
				for b.Loop() {
					stores, pools := d.spread(b, s)
					generators := startTogether(b, stores)
					b.StopTimer()
					abandon(generators, pools)
					d.dropTables()
					b.StartTimer()
				}
			})
		}
	})
}

// The layout is wide, so that no call waits for the next tick.
func BenchmarkNext(b *testing.B) {
	wide := guid.Standard()
	wide.WorkerBits, wide.SequenceBits = 1, 21
	plain, err := guid.NewGUID(0, guid.WithLayout(wide))
	require.NoError(b, err)
	acquired, err := guid.Acquire(b.Context(), sqlite.start(b).store(b), guid.WithLayout(wide))
	require.NoError(b, err)
	for i, g := range []*guid.GUID{plain, acquired} {
		b.Run([]string{"plain", "acquired"}[i], func(b *testing.B) {
			for ctx := b.Context(); b.Loop(); {
				if _, err := g.Next(ctx); err != nil {
					b.Fatal(err)
				}
			}
		})
		require.NoError(b, g.Close())
	}
}
