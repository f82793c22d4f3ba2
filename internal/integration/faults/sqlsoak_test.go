//go:build unix

package faults

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/pool"
	"github.com/snowguid/snowguid/internal/sqltest"
)

// An sqlCrowd is five children, on skewed clocks, who compete for three workers.
type sqlCrowd struct {
	*fleet
	config
	rng     *rand.Rand
	upTo    func(time.Duration) time.Duration
	drivers []string
	members [5]*holder
}

func newSQLCrowd(t *testing.T, d sqlstore.Dialect, drivers ...string) *sqlCrowd {
	rng, upTo := soakRand(t)
	return &sqlCrowd{fleet: newFleet(t), rng: rng, upTo: upTo, drivers: drivers,
		Dialect: d, Window: 300 * ms, Skew: 300 * ms, Last: 2}
}

// issuer replaces the children that have ended, and returns one that is issuing IDs. So every fault
// hits a live holder, and the fleet must have recovered from the one before.
func (c *sqlCrowd) issuer() *holder {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		var before [len(c.members)]int
		for i, h := range c.members {
			if h == nil || h.hasEnded() {
				c.Driver = c.drivers[c.rng.IntN(len(c.drivers))]
				c.members[i] = c.spawn(c.offset(c.upTo(400*ms) - 200*ms))
			}
			before[i] = len(c.members[i].issued())
		}
		time.Sleep(30 * ms)
		for _, i := range c.rng.Perm(len(c.members)) {
			if h := c.members[i]; len(h.issued()) > before[i] && !h.hasEnded() {
				return h
			}
		}
	}
	require.FailNow(c.t, "no child issues IDs", c.members[0].report())
	return nil
}

// suffer runs the faults that any store can meet, and those of its own.
func (c *sqlCrowd) suffer(faults map[string]func(*holder)) {
	faults["kill"] = (*holder).kill
	faults["freeze"] = func(h *holder) {
		h.freeze()
		time.Sleep(c.Window + c.upTo(c.Window))
		h.thaw()
	}
	names, counts := append(slices.Sorted(maps.Keys(faults)), "kill"), map[string]int{}
	for range *soak {
		name := names[c.rng.IntN(len(names))]
		faults[name](c.issuer())
		counts[name]++
		if c.rng.IntN(4) == 0 { // a release hands a worker over at once, so that only its mark protects it
			h := c.issuer()
			if err := h.stdin.Close(); err != nil {
				require.FailNow(c.t, err.Error(), h.report())
			}
			<-h.ended
		}
		time.Sleep(c.upTo(c.Window / 2))
	}
	c.issuer()
	issuers := 0
	for _, h := range c.holders {
		issuers += min(len(h.issued()), 1)
	}
	c.t.Logf("%d faults %v; %d processes got a worker", *soak, counts, issuers)
}

func (c *sqlCrowd) sufferOn(s *sqltest.Server, superuser string) {
	p := sqltest.NewProxy(c.t, s)
	c.DSN = s.DSNFor(p.Addr, superuser, "")
	host, _, _ := strings.Cut(pool.Holder(), ":") // only a write contains it
	c.suffer(map[string]func(*holder){
		"crash": func(*holder) { s.Kill(); s.Run() },
		"lost reply": func(*holder) {
			lost := p.Lost.Load()
			p.LoseReply(host + ":")
			require.Eventually(c.t, func() bool { return p.Lost.Load() > lost }, patience, 5*ms)
		},
	})
}

func TestSoakSQLPostgres(t *testing.T) {
	c := newSQLCrowd(t, sqlstore.Postgres, "pgx", "postgres")
	c.sufferOn(sqltest.Postgres(t, "synchronous_commit=off", "wal_writer_delay=10s"), "postgres")
}

func TestSoakSQLMariaDB(t *testing.T) {
	c := newSQLCrowd(t, sqlstore.MySQL, "mysql")
	c.sufferOn(sqltest.MySQL(t), "root")
}

// SQLite has no server and no replies. Its crash is the death of all who have the file open, and its
// outage is another program's lock.
func TestSoakSQLite(t *testing.T) {
	c := newSQLCrowd(t, sqlstore.SQLite, "sqlite")
	s := sqltest.SQLite(t)
	s.DB.SetMaxOpenConns(1)
	c.DSN = s.DSN()
	c.suffer(map[string]func(*holder){
		"crash": func(*holder) {
			for _, h := range c.members {
				h.kill()
			}
		},
		"lock": func(*holder) {
			s.Exec("BEGIN EXCLUSIVE")
			time.Sleep(c.upTo(2 * c.Window))
			s.Exec("ROLLBACK")
		},
	})
}

// Each round loses claims and renewals, and then has holders and newcomers on both primaries. It
// keeps within the limits in docs/failover.md, with twelve workers in each half.
func TestSoakSQLPromotions(t *testing.T) {
	_, upTo := soakRand(t)
	f, primary := newFleet(t), sqltest.Postgres(t)
	p := sqltest.NewProxy(t, primary)
	c := config{Driver: "pgx", Dialect: sqlstore.Postgres, Window: 1200 * ms, Skew: 300 * ms, Last: 23}
	start := func(addr string) *holder {
		c.DSN = primary.DSNFor(addr, "postgres", "")
		return f.start(c.offset(upTo(200*ms) - 100*ms))
	}
	veterans := []*holder{start(p.Addr), start(p.Addr)}
	promotions := max(*soak/50, 1) // each waits for two pauses
	for range promotions {
		replica := primary.Replica()
		replica.Lag()
		lost, stranded := start(p.Addr), start(primary.Addr)
		replica.Promote()
		p.Point(replica)
		newcomers := []*holder{start(p.Addr), start(p.Addr)}
		late := start(primary.Addr)
		primary.Remove()
		primary = replica
		time.Sleep(c.Window + 2*c.Skew)

		for _, h := range append(veterans, lost) {
			h.outlast(0) // it has found the new primary
			h.kill()
		}
		stranded.kill()
		late.kill()
		veterans = newcomers
		store, err := sqlstore.New(primary.DB, sqlstore.Postgres, "faults")
		require.NoError(t, err)
		start(p.Addr).close() // by when the holders' pause is over, so that resets work
		freeExpired(t, store)
		workers, err := store.Workers(t.Context())
		require.NoError(t, err)
		inUse := slices.DeleteFunc(workers, func(w guid.WorkerInfo) bool { return w.State == guid.WorkerFree })
		require.LessOrEqual(t, len(inUse), 6, "each half must keep its spare workers")
	}
	t.Logf("%d promotions", promotions)
}

// The outage begins just before a renewal is due, when the least of the window is left.
func TestSoakSQLNinetySecondOutage(t *testing.T) {
	soakRand(t)
	t.Parallel()
	const outage = 90 * time.Second
	crash := func(s *sqltest.Server) { s.Kill(); time.Sleep(outage); s.Run() }
	for driver, c := range map[string]struct {
		dialect sqlstore.Dialect
		start   func(testing.TB, ...string) *sqltest.Server
		suffer  func(*sqltest.Server)
	}{
		"pgx":      {sqlstore.Postgres, sqltest.Postgres, crash},
		"postgres": {sqlstore.Postgres, sqltest.Postgres, crash},
		"mysql":    {sqlstore.MySQL, sqltest.MySQL, crash},
		"sqlite": {sqlstore.SQLite, func(tb testing.TB, _ ...string) *sqltest.Server { return sqltest.SQLite(tb) },
			func(s *sqltest.Server) {
				s.DB.SetMaxOpenConns(1)
				s.Exec("BEGIN EXCLUSIVE")
				time.Sleep(outage)
				s.Exec("ROLLBACK")
			}},
	} {
		t.Run(driver, func(t *testing.T) {
			t.Parallel()
			s := c.start(t)
			store, err := sqlstore.New(s.Open(driver, s.DSN()), c.dialect, "faults")
			require.NoError(t, err)
			g, err := guid.Acquire(t.Context(), store)
			require.NoError(t, err)
			due, worker := time.Now().Add(10*time.Second), g.Worker()
			mark := func() time.Time {
				workers, err := store.Workers(t.Context())
				require.NoError(t, err)
				return workers[0].Mark
			}
			before := mark()

			calls := make(chan int)
			go func() { // until well past the mark from before the outage
				n := 0
				for ; time.Until(before) > -5*time.Second; n++ {
					_, _ = g.Next(t.Context())
					time.Sleep(ms)
				}
				calls <- n
			}()
			time.Sleep(time.Until(due) - 300*ms)
			assert.Equal(t, before, mark(), "the renewal came before the outage")
			c.suffer(s)
			t.Logf("%d calls", <-calls)
			assert.Zero(t, g.Stats().Failures)
			assert.Equal(t, worker, g.Worker())
			assert.NoError(t, g.Close())
		})
	}
}
