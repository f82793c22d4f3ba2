package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

const busyFor = 10 * time.Second // how long a request is tried again on a busy database

var (
	errReadOnly     = errors.New("the database is read-only; connect to the primary")
	errNoAutocommit = errors.New("the session has autocommit off, so nothing would be committed; set autocommit=1 for it")
)

// A database runs requests, each on one connection and outside any transaction.
type database struct {
	db    *sql.DB
	turns chan struct{}
	*dialect
}

// A session is a connection for the length of one request.
type session struct {
	*sql.Conn
	*dialect
	now int64 // the server's clock
	// unusable is why a write here would be refused or lost. MySQL lets an administrator write to a replica.
	unusable error
}

// request runs f, again if the database was too busy for it to have had any effect.
// After an error f may still be running, so its results must not be read.
func (d database) request(ctx context.Context, f func(*session) error) error {
	select {
	case d.turns <- struct{}{}:
		defer func() { <-d.turns }()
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
		conn, err := d.db.Conn(ctx)
		if err != nil {
			return withoutPassword(err)
		}
		s := &session{Conn: conn, dialect: d.dialect}
		err = s.readStatus(ctx)
		if idle > 0 && (err != nil || s.unusable != nil) {
			s.close()
			continue
		}
		if err == nil {
			err = f(s)
		}
		s.close()
		return err
	}
}

func (s *session) readStatus(ctx context.Context) error {
	var readOnly, autocommit bool
	switch err := s.QueryRowContext(ctx, s.status).Scan(&s.now, &readOnly, &autocommit); {
	case err != nil:
		return err
	case readOnly:
		s.unusable = errReadOnly
	case !autocommit:
		s.unusable = errNoAutocommit
	}
	return nil
}

// readHalf returns [pool.View.Half].
func (s *session) readHalf(ctx context.Context) (half int64, err error) {
	if err = s.QueryRowContext(ctx, s.half).Scan(&half); matches(err, noTimeline) {
		err = nil
	}
	return half % 2, err
}

// close drops an unusable connection: the next may be better, and this one may be in a transaction.
func (s *session) close() {
	if s.unusable != nil {
		_ = s.Raw(func(any) error { return driver.ErrBadConn })
	}
	_ = s.Close()
}

// write commits one statement durably, and reports whether it changed a row.
func (s *session) write(ctx context.Context, statement string, args ...any) (changed bool, err error) {
	if s.unusable != nil {
		return false, s.unusable
	}
	if s.pragma {
		var level int
		if err := s.QueryRowContext(ctx, "PRAGMA synchronous").Scan(&level); err != nil {
			return false, err
		}
		if _, err := s.ExecContext(ctx, "PRAGMA synchronous = EXTRA"); err != nil {
			return false, err
		}
		defer func() { _, _ = s.ExecContext(context.WithoutCancel(ctx), fmt.Sprint("PRAGMA synchronous = ", level)) }()
	}
	result, err := s.ExecContext(ctx, s.bind(statement+s.durable), args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows == 1, err
}
