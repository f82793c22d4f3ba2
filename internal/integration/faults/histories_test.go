//go:build unix

package faults

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

var event = flag.String("event", "", "the only event that the soaks of histories are to have")

// A site is a database with a spare server, and the generators that use it. All settings are the
// defaults, but for a pool so small that a wrong choice of worker is likely to be a shared one.
type site struct {
	t              *testing.T
	dialect        sqlstore.Dialect
	primary, spare *sqltest.Server
	// Users of near follow the primary at once. Those of far stay behind until an event is over.
	near, far  *cable
	live, done []*user
	began      time.Time // when the store was made, or later
}

const siteWorkers = 128

// A user is a generator that is called four times a second.
type user struct {
	*guid.GUID
	db      *sql.DB
	spans   map[int64][2]time.Time // the first and last time that it issued with each worker
	stopped chan error
}

func (u *user) call() {
	for ; ; time.Sleep(250 * ms) {
		id, err := u.Next(context.Background())
		if err != nil {
			u.stopped <- err
			return
		}
		parts, _ := u.Layout().Decode(id)
		span, found := u.spans[parts.Worker]
		if span[1] = parts.Time; !found {
			span[0] = parts.Time
		}
		u.spans[parts.Worker] = span
	}
}

func (s *site) store(db *sql.DB) *sqlstore.Store {
	store, err := sqlstore.New(db, s.dialect, "faults", sqlstore.WithWorkers(0, siteWorkers-1))
	require.NoError(s.t, err)
	return store
}

func (s *site) open(c *cable) *sql.DB {
	superuser := map[sqlstore.Dialect]string{sqlstore.Postgres: "postgres", sqlstore.MySQL: "root"}[s.dialect]
	return s.primary.Open(s.primary.Driver, s.primary.DSNFor(c.addr, superuser, ""))
}

// start adds n users, whose pools have each run the statements.
func (s *site) start(n int, c *cable, statements ...string) {
	for range n {
		u := &user{db: s.open(c), spans: map[int64][2]time.Time{}, stopped: make(chan error, 1)}
		for _, statement := range statements {
			_, err := u.db.Exec(statement)
			require.NoError(s.t, err)
		}
		var err error
		u.GUID, err = guid.Acquire(s.t.Context(), s.store(u.db))
		require.NoError(s.t, err)
		s.live = append(s.live, u)
		go u.call()
	}
}

// retire closes the n oldest users.
func (s *site) retire(n int) {
	for _, u := range s.live[:n] {
		if err := u.Close(); !errors.Is(err, context.DeadlineExceeded) { // on a busy machine, which is as good as a crash
			require.NoError(s.t, err)
		}
		require.NoError(s.t, u.db.Close())
	}
	for _, u := range s.live[:n] {
		require.ErrorIs(s.t, <-u.stopped, guid.ErrClosed, "a holder's call failed")
	}
	s.done, s.live = append(s.done, s.live[:n]...), s.live[n:]
}

// churn makes the releases and claims that an event is about to lose.
func (s *site) churn() {
	s.retire(2)
	s.start(6, s.near)
	s.start(6, s.far)
}

// switchTo makes next the primary, with holders and newcomers on both it and the old one.
func (s *site) switchTo(next *sqltest.Server) (old *sqltest.Server) {
	old, s.primary = s.primary, next
	s.near.plug(next.Addr)
	s.start(8, s.near)
	s.start(4, s.far)
	return old
}

// inPlace has the primary lose data, with some holders cut off until the newcomers have started.
func (s *site) inPlace(lose func()) {
	s.churn()
	s.far.cut()
	lose()
	s.start(12, s.near)
}

// laggingReplica returns a copy of the primary that will hear of no more commits.
func (s *site) laggingReplica() *sqltest.Server {
	replica := s.spare
	if s.dialect == sqlstore.Postgres {
		replica = s.primary.Replica()
	} else {
		replica.Follow(s.primary)
	}
	replica.Lag()
	return replica
}

// decommission is for a server that was the primary before a promotion.
func (s *site) decommission(old *sqltest.Server) {
	if s.dialect == sqlstore.Postgres {
		old.Remove()
	} else {
		s.spare = old
	}
}

func (s *site) events() map[string]func() {
	events := map[string]func(){
		"restore": func() {
			backup := s.primary.Dump()
			s.inPlace(func() { s.primary.Restore(backup) })
		},
		"restore twice": func() { // both histories take the same half, so only the pause protects
			backup := s.primary.Dump()
			for range 2 {
				time.Sleep(time.Second) // MariaDB tells tables apart by the second in which they were made
				s.primary.Restore(backup)
				s.start(10, s.near)
			}
		},
		"start during a restore": func() {
			backup := s.primary.Dump()
			time.Sleep(time.Until(s.began.Add(13 * time.Second))) // a store's very first holders have starter workers
			earlier := len(s.live)
			s.start(20, s.near)
			s.retire(earlier)
			s.primary.Exec("DROP TABLE snowguid_stores, snowguid_workers") // as a restore does first
			s.start(8, s.near)
			time.Sleep(time.Second)
			s.primary.Restore(backup)
			s.start(4, s.near)
		},
		"truncate": func() { s.inPlace(func() { s.primary.Exec("TRUNCATE snowguid_workers") }) },
		"move by dump": func() {
			s.spare.Restore(s.primary.Dump())
			s.churn()
			s.spare = s.switchTo(s.spare)
		},
		"promotion": func() {
			replica := s.laggingReplica()
			s.churn()
			replica.Promote()
			s.decommission(s.switchTo(replica))
		},
		"there and back": func() {
			for i := range 2 {
				replica := s.laggingReplica()
				if i == 0 {
					s.churn()
					s.far.cut()
				}
				replica.Promote()
				s.near.plug(replica.Addr)
				s.decommission(s.primary)
				s.primary = replica
				_, _ = s.store(replica.DB).Claim(s.t.Context(), guid.Standard(), time.Now()) // a newcomer begins the pause
			}
			s.far.plug(s.primary.Addr)
			s.start(12, s.near)
		},
		"tenants": func() {
			enter := map[sqlstore.Dialect]string{sqlstore.Postgres: "SET search_path = ", sqlstore.MySQL: "USE "}[s.dialect]
			for _, tenant := range []string{"acme", "globex"} {
				s.start(10, s.near, "CREATE SCHEMA IF NOT EXISTS "+tenant, enter+tenant)
			}
		},
	}
	if s.dialect == sqlstore.Postgres {
		events["blue-green"] = func() {
			finish := s.spare.Subscribe(s.primary)
			s.churn()
			s.spare = s.switchTo(s.spare)
			finish()
		}
		events["slow restore"] = func() {
			backup := s.primary.Dump()
			s.inPlace(func() {
				s.primary.RestoreSection(backup, "pre-data")
				time.Sleep(11 * time.Second) // so that every holder tries to renew
				s.primary.RestoreSection(backup, "data")
				s.primary.RestoreSection(backup, "post-data")
			})
		}
	}
	return events
}

// regroup brings every holder to the primary, waits for their records, and closes all but a few.
func (s *site) regroup() {
	s.far.plug(s.primary.Addr)
	store, renewed := s.store(s.primary.DB), time.Now().Add(2*time.Minute)
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		workers, err := store.Workers(s.t.Context())
		require.NoError(t, err)
		for _, u := range s.live {
			require.True(t, slices.ContainsFunc(workers, func(w guid.WorkerInfo) bool { return w.Worker == u.Worker() && w.Mark.After(renewed) }),
				"worker %d has not been renewed; Ready: %v", u.Worker(), u.Ready())
		}
	}, 3*time.Minute, 500*ms)
	s.start(4, s.near) // by when any pause is over
	s.retire(len(s.live) - 4)
	freeExpired(s.t, store)
}

// shared counts the pairs of users that had one worker at one time.
func (s *site) shared() (pairs int) {
	for i, u := range s.done {
		for _, other := range s.done[:i] {
			for worker, a := range u.spans {
				if b, found := other.spans[worker]; found && !a[0].After(b[1]) && !b[0].After(a[1]) {
					pairs++
				}
			}
		}
	}
	return pairs
}

// soakHistories shares the events among sites, because each takes up to half a minute of real pauses.
func soakHistories(t *testing.T, dialect sqlstore.Dialect, start func(t *testing.T, id int) *sqltest.Server) {
	rng, _ := soakRand(t)
	t.Parallel()
	var mu sync.Mutex
	var wg sync.WaitGroup
	counts, users, shared, sites, first := map[string]int{}, 0, 0, min(*soak, 10), rng.IntN(100)
	for i := range sites {
		wg.Go(func() {
			t.Run(fmt.Sprint("site ", i), func(t *testing.T) {
				s := &site{t: t, dialect: dialect, primary: start(t, 1), spare: start(t, 3)}
				s.near, s.far = newCable(t, s.primary.Addr), newCable(t, s.primary.Addr)
				for range 3 { // a pool that has seen many starts
					s.start(16, s.near)
					s.retire(16)
				}
				s.start(4, s.near)
				s.began = time.Now()
				events, order := s.events(), rand.New(rand.NewPCG(*seed, uint64(i)))
				names := slices.Sorted(maps.Keys(events))
				if *event != "" {
					require.Contains(t, names, *event)
					names = []string{*event}
				}
				for n, next := i, first+i; n < *soak; n, next = n+sites, order.IntN(len(names)) {
					name := names[next%len(names)]
					t.Log(name)
					events[name]()
					s.regroup()
					mu.Lock()
					counts[name]++
					mu.Unlock()
				}
				s.retire(len(s.live))
				mu.Lock()
				defer mu.Unlock()
				users, shared = users+len(s.done), shared+s.shared()
			})
		})
	}
	wg.Wait()
	t.Logf("%d events %v; %d generators, %d shared workers", *soak, counts, users, shared)
	assert.Zero(t, shared)
}

func TestSoakPostgresHistories(t *testing.T) {
	soakHistories(t, sqlstore.Postgres, func(t *testing.T, _ int) *sqltest.Server { return sqltest.Postgres(t, "wal_level=logical") })
}

func TestSoakMariaDBHistories(t *testing.T) {
	soakHistories(t, sqlstore.MySQL, func(t *testing.T, id int) *sqltest.Server {
		return sqltest.MySQL(t, "--log-bin", fmt.Sprint("--server-id=", id))
	})
}
