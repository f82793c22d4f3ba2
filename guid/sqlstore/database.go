package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

const (
	busyFor = 10 * time.Second // how long a request is tried again on a busy database
	// reconnectAfter is the time between new connections to a server that is read-only. A holder retries
	// many times a second, and must not open a connection each time.
	reconnectAfter = 5 * time.Second
	// switchedRetries is how many connections beyond the idle ones may be dropped to find one that is
	// not switched. A busy pool has no idle ones.
	switchedRetries = 8
)

// A database runs requests, each on one connection and outside any transaction.
type database struct {
	db    *sql.DB
	reach time.Duration // this user's window + skew
	*shared
	*dialect
}

// request runs f, again if the database was too busy for it to have had any effect.
// After an error f may still be running, so its results must not be read.
func (d database) request(ctx context.Context, f func(*session) error) error {
	select {
	case d.slots <- struct{}{}:
		defer func() { <-d.slots }()
	case <-ctx.Done():
		return fmt.Errorf("no answer: %w", ctx.Err())
	}
	// lib/pq ignores ctx while it waits on a silent server. A request that is left behind here does
	// no harm if it arrives late.
	done := make(chan error, 1)
	var busy atomic.Pointer[error]
	go func() {
		for began, backoff := time.Now(), time.Millisecond; ; backoff = min(2*backoff, 100*time.Millisecond) {
			err := d.attempt(ctx, f)
			if !matches(err, d.busy) || time.Since(began) > busyFor {
				done <- explainPooler(err)
				return
			}
			busy.Store(&err)
			time.Sleep(rand.N(backoff))
		}
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		if err := busy.Load(); err != nil {
			return fmt.Errorf("%w: %w", *err, ctx.Err())
		}
		return fmt.Errorf("no answer: %w", ctx.Err())
	}
}

// attempt runs f on a suitable connection. The pool is the application's, and may hold others:
//
//	dead, as after a restart   passed over
//	with autocommit off        dropped, since it would be left in a transaction
//	read-only                  see connect
//	switched (see find.go)     dropped, once f has found that out
//
// It passes over as many connections as were idle, because the next one is then new. If that is no
// better, the fault is the server's. The exception is a switched connection, for which it tries
// switchedRetries more. f runs twice only after errSwitched, which comes before any write.
func (d database) attempt(ctx context.Context, f func(*session) error) error {
	idle := d.db.Stats().Idle
	for passed := 0; ; passed++ {
		s, err := d.connect(ctx)
		if s == nil {
			return err
		}
		if passed < idle && (err != nil || s.spoiled) {
			s.close()
			continue
		}
		if s.last = passed >= idle+switchedRetries; err == nil {
			err = f(s)
		}
		switched := errors.Is(err, errSwitched)
		s.spoiled = s.spoiled || switched
		if s.close(); !switched || s.last {
			return err
		}
	}
}

// connect returns a session, and prefers one that can write. The session is nil only if there was no
// connection to be had. Otherwise the caller closes it, even if it comes with an error.
//
// After a failover, the pool's connections may lead to a server that is now a replica, while a new
// one would reach the primary. But if the primary itself is read-only, new ones are no better, so
// connect looks for one only now and then.
func (d database) connect(ctx context.Context) (*session, error) {
	s, err := d.newSession(ctx)
	if !s.readOnly() {
		return s, err
	}
	if found := d.foundReadOnly.Load(); found != nil && time.Since(*found) < min(reconnectAfter, d.reach/8) {
		return s, err
	}
	if s, err = d.replaceReadOnly(ctx, s); s.readOnly() {
		d.foundReadOnly.Store(new(time.Now()))
	}
	return s, err
}

// replaceReadOnly takes a read-only session, and returns the first idle one that can write, or else a new one.
//
// A pool opens a connection only when it has no idle one, so the read-only ones are held meanwhile.
// The application can still read through them, so they are dropped only if a better one is found.
func (d database) replaceReadOnly(ctx context.Context, s *session) (_ *session, err error) {
	var held []*session
	for s.readOnly() && d.db.Stats().Idle > 0 {
		held = append(held, s)
		s, err = d.newSession(ctx)
	}
	if s.readOnly() {
		s.spoiled = true
		s.close() // makes room in a pool that is at its limit
		s, err = d.newSession(ctx)
	}
	for _, other := range held {
		other.spoiled = err == nil && !s.readOnly()
		other.close()
	}
	return s, err
}

func (d database) newSession(ctx context.Context) (*session, error) {
	conn, err := d.db.Conn(ctx)
	if err != nil {
		return nil, withoutPassword(err)
	}
	s := &session{Conn: conn, dialect: d.dialect}
	if err := s.readStatus(ctx); err != nil {
		return s, s.explainDialect(ctx, err)
	}
	return s, nil
}
