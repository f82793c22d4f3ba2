package sqlstore

import (
	"database/sql"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

const crowd = 1024 // every worker of the standard layout

// A spread is how a crowd is divided among stores and pools.
type spread struct {
	name          string
	stores, pools int
}

var (
	oneStore   = spread{"OneStore", 1, 1}
	manyStores = spread{"ManyStores", crowd, 1}
	manyPools  = spread{"ManyStoresOnFourPools", crowd, 4}
)

func (d database) spread(tb testing.TB, s spread) (stores []guid.Store, pools []*sql.DB) {
	for range s.pools {
		pools = append(pools, d.open(tb, d.dsn))
	}
	for i := range s.stores {
		stores = append(stores, d.named(tb, pools[i%s.pools], "messages"))
	}
	return stores, pools
}

// startTogether checks that each of a crowd gets a worker of its own.
func startTogether(tb testing.TB, stores []guid.Store) []*guid.GUID {
	generators, errs, ctx := make([]*guid.GUID, crowd), make([]error, crowd), within(tb, 5*time.Minute)
	var wg sync.WaitGroup
	for i := range generators {
		wg.Go(func() { generators[i], errs[i] = guid.Acquire(ctx, stores[i%len(stores)]) })
	}
	wg.Wait()
	require.NoError(tb, errors.Join(errs...))
	workers := map[int64]bool{}
	for _, g := range generators {
		workers[g.Worker()] = true
	}
	assert.Len(tb, workers, crowd)
	return generators
}

// abandon closes the pools first, which spares the server a thousand releases.
func abandon(generators []*guid.GUID, pools []*sql.DB) {
	for _, db := range pools {
		_ = db.Close()
	}
	for _, g := range generators {
		_ = g.Close()
	}
}

// BenchmarkEveryWorkerStartsAtOnce checks every other pair too.
func TestEveryWorkerStartsAtOnce(t *testing.T) {
	t.Parallel()
	for k, s := range map[target]spread{pgx: manyStores, pq: manyPools, mariadb: oneStore, sqlite: manyStores} {
		t.Run(k.name+"/"+s.name, func(t *testing.T) {
			t.Parallel()
			stores, pools := k.start(t).spread(t, s)
			abandon(startTogether(t, stores), pools)
		})
	}
}

func TestStoresOfOnePoolShareAFewConnections(t *testing.T) {
	t.Parallel()
	d := pgx.start(t)
	db := d.open(t, d.dsn)
	db.SetMaxIdleConns(crowd) // so that it keeps all that it ever needed
	var stores []guid.Store
	for range 64 {
		stores = append(stores, d.named(t, db, "messages"))
	}
	_, errs := race(t, stores)
	require.Empty(t, errs)
	assert.LessOrEqual(t, db.Stats().OpenConnections, 8)
}
