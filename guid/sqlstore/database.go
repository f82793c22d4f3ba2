package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"time"
)

const busyFor = 10 * time.Second // how long a request is tried again on a busy database

var (
	errReadOnly     = errors.New("the database is read-only; connect to the primary")
	errNoAutocommit = errors.New("the session has autocommit off, so nothing would be committed; set autocommit=1 for it")
	// Drivers quote a connection string that they cannot read, and any part of it may be the password.
	errBadAddress = errors.New("the driver cannot parse its connection string; percent-encode or quote the password")
	badAddress    = regexp.MustCompile(`(?i)\bparse\b|connection (info )?string|invalid DSN`)
)

// A database runs requests, each on one connection and outside any transaction.
type database struct {
	db *sql.DB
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
	// After a failover the pool can still hold connections to the old primary. Each attempt drops one.
	stale := d.db.Stats().Idle
	// lib/pq ignores ctx while it waits on a silent server. A request that is left behind here does
	// no harm if it arrives late.
	done := make(chan error, 1)
	go func() {
		for began, pause := time.Now(), time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
			err := d.attempt(ctx, stale > 0, f)
			if errors.Is(err, errReadOnly) && stale > 0 {
				stale--
				continue
			}
			if !matches(err, d.busy) || time.Since(began) > busyFor {
				done <- err
				return
			}
			time.Sleep(rand.N(pause))
		}
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("no answer: %w", ctx.Err())
	}
}

// attempt runs f once. If it is choosy, it does not on a read-only connection.
func (d database) attempt(ctx context.Context, choosy bool, f func(*session) error) error {
	conn, err := d.db.Conn(ctx)
	if matches(err, badAddress) {
		return errBadAddress
	} else if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	s := &session{Conn: conn, dialect: d.dialect}
	var readOnly, autocommit bool
	if err := conn.QueryRowContext(ctx, d.status).Scan(&s.now, &readOnly, &autocommit); err != nil {
		return err
	}
	switch {
	case readOnly:
		s.unusable = errReadOnly
	case !autocommit:
		s.unusable = errNoAutocommit
	}
	if s.unusable != nil { // drop it: the next connection may be better, and this one may be left in a transaction
		defer func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }()
	}
	if readOnly && choosy {
		return errReadOnly
	}
	return f(s)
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
