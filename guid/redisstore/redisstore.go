// Package redisstore is a [guid.Store] in one Redis hash, for programs that have no SQL database.
// Use it with [guid.Acquire] and a client for a single server, Sentinel or Cluster.
//
// Redis can lose data. So on first use, and after a flush, a restart or a failover, the store gives out
// no worker for its window plus its skew, which is 12 seconds by default. Running generators carry on.
//
// IDs stay unique as long as all processes use the same window and skew, nobody edits the hash or
// restores an old copy of it, and the server's clock has not stepped back when data is lost.
// docs/redis.md says what the server must allow, and docs/failover.md has the limits with two primaries.
package redisstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/pool"
)

// Store is a [guid.ManagedStore] in Redis.
type Store struct {
	settings pool.Settings
	pool     *pool.Pool
}

// Option changes a setting of [New].
type Option func(*Store)

// WithWorkers limits the store to the workers first to last, inclusive. The default is all of them.
func WithWorkers(first, last int64) Option {
	return func(s *Store) { s.settings.Workers = &[2]int64{first, last} }
}

// WithWindow sets how long a lease lasts. A generator works through an outage of two thirds of that.
// The default is 10s. All processes that share a store must use the same window.
func WithWindow(d time.Duration) Option { return func(s *Store) { s.settings.Window = d } }

// WithMaxSkew sets how far a client's clock may be from the server's. The default is 2s.
// All processes that share a store must use the same value.
func WithMaxSkew(d time.Duration) Option { return func(s *Store) { s.settings.Skew = d } }

// New returns the store kept under the key "snowguid:" + name. It does no I/O.
// c is a *redis.Client or a *redis.ClusterClient. Close it only after the generators that use it.
func New(c redis.UniversalClient, name string, opts ...Option) (*Store, error) {
	s := &Store{settings: pool.Settings{Window: 10 * time.Second, Skew: 2 * time.Second}}
	for _, opt := range opts {
		if opt == nil {
			return nil, errors.New("redisstore: an option is nil")
		}
		opt(s)
	}
	if name == "" {
		return nil, errors.New("redisstore: the name is empty")
	}
	if err := errors.Join(checkClient(c), s.settings.Validate()); err != nil {
		return nil, fmt.Errorf("redisstore: %w", err)
	}
	h := &hash{client: c, key: "snowguid:" + name, Settings: s.settings}
	s.pool = pool.New(h, fmt.Sprintf("redisstore %q", h.key), s.settings, 8)
	return s, nil
}

// checkClient accepts only the clients that are known to keep a key on one line of primaries.
func checkClient(c redis.UniversalClient) error {
	switch c {
	case nil, (*redis.Client)(nil), (*redis.ClusterClient)(nil):
		return errors.New("the client is nil")
	}
	switch c.(type) {
	case *redis.Client, *redis.ClusterClient:
		return nil
	}
	return fmt.Errorf("a %T may move a key between unrelated servers, which would repeat IDs; pass a *redis.Client or a *redis.ClusterClient", c)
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

// Reserve implements [guid.ManagedStore].
func (s *Store) Reserve(ctx context.Context, l guid.Layout, worker int64, purpose string) error {
	return s.pool.Reserve(ctx, l, worker, purpose)
}
