// Package sqlstore is a [guid.Store] in PostgreSQL, MySQL, MariaDB or SQLite. Use it with
// [guid.Acquire] and a driver of your own choice.
//
// It creates two small tables on first use, and holds no connection, lock or transaction between
// requests. After an event that may have lost data, such as a failover or a restore, it gives out no
// worker for 12 seconds, while running generators write their rows again. docs/sql.md is its
// reference, and docs/failover.md has the limits.
package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/pool"
)

// maxReach bounds window + skew, which is how long a crash can keep a worker from use.
const maxReach = 24 * time.Hour

// Store is a [guid.ManagedStore] in an SQL database.
type Store struct {
	settings pool.Settings
	schema   *string
	pool     *pool.Pool
}

// Option changes a setting of [New].
type Option func(*Store)

// WithWorkers limits the store to the workers first to last, inclusive. The default is all of them.
func WithWorkers(first, last int64) Option {
	return func(s *Store) { s.settings.Workers = &[2]int64{first, last} }
}

// WithWindow sets how long a lease lasts. A generator works through an outage of nearly that length,
// and a process that crashes keeps its worker for that long. The default is 2m. Processes that share
// a store may use different windows.
func WithWindow(d time.Duration) Option { return func(s *Store) { s.settings.Window = d } }

// WithMaxSkew sets how far a client's clock may be from the database's when it claims a worker.
// The default is 10s.
func WithMaxSkew(d time.Duration) Option { return func(s *Store) { s.settings.Skew = d } }

// WithSchema names the schema that has the tables, or is to have them. On MySQL that is a database,
// and on SQLite an attached one. Without it the store finds them, and fails if there is any doubt.
func WithSchema(name string) Option { return func(s *Store) { s.schema = &name } }

// New returns the store called name in db. It does no I/O. Stores of different names share nothing,
// so their IDs can collide. Close db only after the generators that use it.
func New(db *sql.DB, d Dialect, name string, opts ...Option) (*Store, error) {
	s := &Store{settings: pool.Settings{Window: 2 * time.Minute, Skew: 10 * time.Second}}
	for _, opt := range opts {
		if opt == nil {
			return nil, errors.New("sqlstore: an option is nil")
		}
		opt(s)
	}
	switch err := s.settings.Validate(); {
	case db == nil:
		return nil, errors.New("sqlstore: the database is nil")
	case dialects[d] == nil:
		return nil, errors.New("sqlstore: the dialect is not Postgres, MySQL or SQLite")
	case !pool.IsText(name):
		return nil, errors.New("sqlstore: the name " + pool.TextRule)
	case s.schema != nil && !pool.IsText(*s.schema):
		return nil, errors.New("sqlstore: the schema " + pool.TextRule)
	case err != nil:
		return nil, fmt.Errorf("sqlstore: %w", err)
	case s.settings.Window > maxReach-s.settings.Skew:
		return nil, fmt.Errorf("sqlstore: window %v and skew %v add up to more than %v", s.settings.Window, s.settings.Skew, maxReach)
	}
	t := &tables{store: name, restoreGap: s.settings.Window / 2, database: database{
		db: db, dialect: dialects[d], reach: s.settings.Window + s.settings.Skew,
		shared: sharedBy(db, 2*dialects[d].parallel), // claims and leases
	}}
	t.schema.Store(s.schema)
	var backend pool.DurableBackend = t
	if d == Postgres {
		backend = functionTables{t}
	}
	s.pool = pool.New(backend, fmt.Sprintf("sqlstore %q", name), s.settings, t.parallel)
	return s, nil
}

// Claim implements [guid.Store].
func (s *Store) Claim(ctx context.Context, l guid.Layout, now time.Time) (guid.Lease, error) {
	return s.pool.Claim(ctx, l, now)
}

// Workers implements [guid.ManagedStore].
func (s *Store) Workers(ctx context.Context) ([]guid.WorkerInfo, error) { return s.pool.List(ctx) }

// Reset implements [guid.ManagedStore].
func (s *Store) Reset(ctx context.Context, worker int64, force bool) error {
	return s.pool.Reset(ctx, worker, force)
}

// Reserve implements [guid.ManagedStore]. A worker that snowguid_next() uses in this database can be
// reserved only for the purpose "snowguid_next()". It then stays reserved if the function is dropped.
func (s *Store) Reserve(ctx context.Context, l guid.Layout, worker int64, purpose string) error {
	if purpose == functionPurpose {
		ctx = context.WithValue(ctx, rowsOnly{}, true)
	}
	return s.pool.Reserve(ctx, l, worker, purpose)
}
