// Package redisstore keeps worker numbers and time reservations in one Redis hash, for a fleet.
// Use it with [guid.Acquire] and a single-node, Sentinel or Cluster client.
//
// Redis may forget: on first use, and after a flush, a restart or a failover, the store grants no
// new claim for its window plus its skew (12 seconds by default), while live holders carry on.
// IDs stay unique as long as only one primary takes writes at a time, the server's clock is not
// behind an earlier reading when data is lost, all users of a name have the same window and skew,
// and nobody edits the hash or restores an old one into a live server.
// The Redis user needs the INFO command.
package redisstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/snowguid/snowguid/guid"
)

// maxWorker is the largest integer that the script's doubles count to.
const maxWorker = 1<<53 - 1

// Store is a [guid.Store] in Redis.
type Store struct {
	client       redis.UniversalClient
	key          string
	workers      *[2]int64 // first and last, or nil for all of the layout's
	window, skew time.Duration
}

// Option changes a setting of [New].
type Option func(*Store)

// WithWorkers limits the store to the workers first to last, inclusive. The default is all of them.
func WithWorkers(first, last int64) Option {
	return func(s *Store) { s.workers = &[2]int64{first, last} }
}

// WithWindow sets how far ahead a holder reserves. It rides out an outage of two thirds of that.
// The default is 10s. All users of a name must agree on it.
func WithWindow(d time.Duration) Option { return func(s *Store) { s.window = d } }

// WithMaxSkew sets how far a client's clock may be from the server's, counting the delay of a
// request. The default is 2s. All users of a name must agree on it.
func WithMaxSkew(d time.Duration) Option { return func(s *Store) { s.skew = d } }

// New returns the store kept under the key "snowguid:" + name. It does no I/O.
// Close c only after the generators that use it.
func New(c redis.UniversalClient, name string, opts ...Option) (*Store, error) {
	s := &Store{client: c, key: "snowguid:" + name, window: 10 * time.Second, skew: 2 * time.Second}
	for _, opt := range opts {
		if opt == nil {
			return nil, errors.New("redisstore: an option is nil")
		}
		opt(s)
	}
	_, ring := c.(*redis.Ring)
	switch w := s.workers; {
	case c == nil:
		return nil, errors.New("redisstore: the client is nil")
	case ring:
		return nil, errors.New("redisstore: a Ring moves keys between servers, which would repeat IDs")
	case name == "":
		return nil, errors.New("redisstore: the name is empty")
	case w != nil && (w[0] < 0 || w[0] > w[1] || w[1] > maxWorker):
		return nil, fmt.Errorf("redisstore: %w: %d..%d is not a range within 0..2^53", guid.ErrInvalidWorker, w[0], w[1])
	case min(s.window, s.skew) <= 0 || s.window%time.Millisecond != 0 || s.skew%time.Millisecond != 0:
		return nil, fmt.Errorf("redisstore: window %v and skew %v must be positive, in whole milliseconds", s.window, s.skew)
	}
	return s, nil
}

// Claim implements [guid.Store].
func (s *Store) Claim(ctx context.Context, l guid.Layout, now time.Time) (guid.Lease, error) {
	first, last := int64(0), int64(1)<<max(l.WorkerBits, 0)-1
	if s.workers != nil {
		first, last = s.workers[0], s.workers[1]
	}
	if err := l.CheckWorkers(first, last); err != nil {
		return nil, s.wrap(err)
	}
	held := &lease{store: s, layout: l.String(), token: rand.Text()}
	reply, err := held.run(ctx, "claim", now.Add(s.window), first, min(last, maxWorker))
	if err != nil {
		return nil, err
	}
	held.worker, held.floor, held.confirmed = reply.number(1), reply.number(2), reply.number(3)
	return held, nil
}

func (s *Store) wrap(err error) error { return fmt.Errorf("redisstore %q: %w", s.key, err) }

type lease struct {
	store         *Store
	layout, token string
	worker, floor int64
	confirmed     int64 // the highest mark that Redis has acknowledged; 0 once released
}

func (l *lease) Info() (int64, time.Time, time.Duration) {
	return l.worker, time.UnixMilli(l.floor), l.store.window
}

func (l *lease) Extend(ctx context.Context, mark time.Time) error {
	_, err := l.run(ctx, "extend", mark, l.worker, l.confirmed)
	if err == nil {
		l.confirmed = max(l.confirmed, mark.UnixMilli())
	}
	return err
}

func (l *lease) Release(ctx context.Context, last time.Time) error {
	l.confirmed = 0
	if _, err := l.run(ctx, "release", last, l.worker, 0); !errors.Is(err, guid.ErrLeaseLost) {
		return err
	}
	return nil
}
