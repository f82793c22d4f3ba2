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
	// reconnectAfter is the time between new connections to a server that is read-only. With one for
	// each retry, a holder made its application open 20 a second.
	reconnectAfter = 5 * time.Second
	// switchedRetries is how many connections beyond the idle ones may be dropped to find one that has
	// not run USE. A busy pool has no idle ones.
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
		for began, pause := time.Now(), time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
			err := d.attempt(ctx, f)
			if !matches(err, d.busy) || time.Since(began) > busyFor {
				done <- err
				return
			}
			busy.Store(&err)
			time.Sleep(rand.N(pause))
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

// attempt runs f once. After a restart or a failover the pool can still hold connections that are
// dead or lead to a replica, so it goes through those first.
func (d database) attempt(ctx context.Context, f func(*session) error) error {
	for idle := d.db.Stats().Idle; ; idle-- {
		s, err := d.connect(ctx)
		if s == nil {
			return err
		}
		s.last = idle <= -switchedRetries
		wantAnother := idle > 0 && (err != nil || s.spoiled)
		if err == nil && !wantAnother {
			err = f(s)
			wantAnother = !s.last && errors.Is(err, errSwitched)
		}
		s.close()
		if !wantAnother {
			return err
		}
	}
}

// connect returns a session that can write if it finds one, and none if it gets no connection.
//
// A pool gives a new connection only when it has no idle one, so the read-only ones are set aside
// meanwhile. They are the application's too, and are dropped only if another does better.
func (d database) connect(ctx context.Context) (*session, error) {
	s, err := d.newSession(ctx)
	if found := d.foundReadOnly.Load(); !s.readOnly() || found != nil && time.Since(*found) < min(reconnectAfter, d.reach/8) {
		return s, err
	}
	var aside []*session
	for last := false; s.readOnly() && !last; s, err = d.newSession(ctx) {
		if last = d.db.Stats().Idle == 0; last {
			s.spoiled = true
			s.close() // makes room in a pool that is at its limit
		} else {
			aside = append(aside, s)
		}
	}
	if s.readOnly() {
		d.foundReadOnly.Store(new(time.Now()))
	}
	for _, other := range aside {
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
	return s, s.readStatus(ctx)
}
