package sqlfunction

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

var soakIDs = flag.Int("ids", 10_000, "how many IDs TestSoak keeps in each of its cases")

const (
	sessions = 8
	batch    = 200
)

// TestSoak runs sessions of an ordinary role beside generators whose store is in the same database.
func TestSoak(t *testing.T) {
	pg := sqltest.Postgres(t, "deadlock_timeout=1h")
	clock, direct := pg.FakeClock(), role(pg, "app", pg.Addr)
	for _, name := range presets {
		for _, cache := range []string{"1", "100"} {
			t.Run(name+"/cache="+cache, func(t *testing.T) { soak(t, pg, clock, direct, parse(t, name), cache) })
		}
	}
	pooled := role(pg, "pooled", sqltest.PgBouncer(t, pg).Addr)
	t.Run("pgbouncer", func(t *testing.T) { soak(t, pg, clock, pooled, guid.Standard(), "1") })
}

func soak(t *testing.T, pg *sqltest.Server, clock sqltest.Clock, db *sql.DB, l guid.Layout, cache string) {
	db.SetMaxIdleConns(sessions)
	clock.Set(0)
	empty(pg)
	store, err := sqlstore.New(db, sqlstore.Postgres, "messages")
	require.NoError(t, err)
	require.NoError(t, install(t, db, l, workerIn(l)))
	exec(t, db, "ALTER SEQUENCE snowguid_last_id CACHE "+cache)
	load := &load{db: db}
	for range min(2, l.WorkerBits) { // none, if the function has the only worker
		g, err := guid.Acquire(t.Context(), store, guid.WithLayout(l))
		require.NoError(t, err)
		defer g.Close()
		load.generators = append(load.generators, g)
	}

	// Each life of the server ends in a crash. Each step back is within the store's skew.
	lives := max(*soakIDs/2_500_000, 1)
	for life := range lives {
		ctx, stop := context.WithCancel(t.Context())
		var wg sync.WaitGroup
		for i := range sessions {
			wg.Go(func() { load.run(ctx, t, i) })
		}
		for i, offset := range []time.Duration{0, -3 * time.Second, 0} {
			clock.Set(offset)
			for goal := *soakIDs * (3*life + i + 1) / (3 * lives); !load.reached(goal) && !t.Failed(); {
				time.Sleep(time.Millisecond)
			}
		}
		load.expectCrash()
		pg.Kill()
		stop()
		clock.Crash(-5 * time.Second)
		wg.Wait() // only now, since PgBouncer keeps a statement for two minutes while it has no server
		require.Eventually(t, func() bool { return db.Ping() == nil }, time.Minute, 10*time.Millisecond)
		load.endLife(t)
		assert.Greater(t, one(t, db), load.lastCommitted)
	}
	t.Logf("no repeat in %d IDs kept and %d rolled back; %d statements cancelled", len(load.kept), load.rolledBack, load.cancelled)
}

// A load is the sessions' shared record.
type load struct {
	db         *sql.DB
	generators []*guid.GUID

	mu                    sync.Mutex
	kept                  []guid.ID // committed, or from a generator
	dropped               []guid.ID // in this life; after a crash, these may be issued again
	last, lastCommitted   guid.ID   // of the function
	cancelled, rolledBack int
	crashing              bool
}

func (l *load) reached(goal int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.kept) >= goal && l.cancelled > 0
}

func (l *load) expectCrash() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.crashing = true
}

// endLife checks for repeats. No session is running.
func (l *load) endLife(t *testing.T) {
	require.Zero(t, repeats(l.kept, l.dropped))
	l.rolledBack += len(l.dropped)
	l.dropped, l.last, l.crashing = nil, l.lastCommitted, false
}

// run repeats transactions. Session 0 has each cancelled, 1 rolls long ones back, and 2 commits long ones.
func (l *load) run(ctx context.Context, t *testing.T, session int) {
	for ctx.Err() == nil {
		ids, err := l.transaction(ctx, session)
		var generated []guid.ID
		if len(l.generators) > 0 {
			generated = make([]guid.ID, len(ids)/4)
			if err := l.generators[session%2].Fill(context.Background(), generated); err != nil {
				t.Error(err)
				return
			}
		}

		l.mu.Lock()
		l.kept = append(l.kept, generated...)
		if err == nil {
			l.kept, l.lastCommitted = append(l.kept, ids...), max(l.lastCommitted, slices.Max(ids))
		} else {
			l.dropped = append(l.dropped, ids...)
		}
		switch {
		case err == nil || errors.Is(err, errRolledBack):
		case session == 0 && strings.Contains(err.Error(), "due to user request"):
			l.cancelled++
		case !l.crashing || errors.Is(err, errOrder):
			t.Errorf("session %d: %v", session, err)
		}
		l.mu.Unlock()
	}
}

var errRolledBack, errOrder = errors.New("rolled back"), errors.New("IDs did not increase")

func (l *load) transaction(ctx context.Context, session int) (all []guid.ID, err error) {
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	statement, statements := selectIDs, 1
	switch session {
	case 0:
		defer l.cancelEndless()()
		statement = endless
	case 1, 2:
		statements = max(*soakIDs/batch/200, 2)
	}
	for range statements {
		before := l.observe(0)
		ids, err := query(ctx, tx, statement, batch)
		all = append(all, ids...)
		for _, id := range ids {
			if id <= before {
				return all, fmt.Errorf("%w: %d came after %d", errOrder, id, before)
			}
			before = id
		}
		l.observe(before)
		if err != nil {
			return all, err
		}
	}
	if session == 1 {
		return all, errRolledBack
	}
	return all, tx.Commit()
}

const endless = "SELECT snowguid_next() FROM (SELECT generate_series($1::int, 2e9::int)) AS endless"

// cancelEndless stands in for a statement timeout, which a server with a fake clock cannot have.
// It repeats until it is stopped, since the server drops a cancellation between two messages.
func (l *load) cancelEndless() (stop func()) {
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(10 * time.Millisecond):
				_, _ = l.db.Exec("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE state = 'active' AND query LIKE '%AS endless'")
			}
		}
	}()
	return func() { done <- struct{}{} }
}

// observe returns the largest ID that any session has received, given one more.
func (l *load) observe(id guid.ID) guid.ID {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = max(l.last, id)
	return l.last
}
