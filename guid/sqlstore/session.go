package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
)

var (
	errReadOnly     = errors.New("the database is read-only; connect to the primary")
	errNoAutocommit = errors.New("the session has autocommit off, so nothing would be committed; set autocommit=1 for it")
)

// A session is a connection for the length of one request.
type session struct {
	*sql.Conn
	*dialect
	schema string
	now    int64 // the server's clock
	// unusable is why a write here would be refused or lost. MySQL lets an administrator write to a replica.
	unusable error
	spoiled  bool // the connection must not go back to the pool
	last     bool // the request will try no other connection
}

func (s *session) readStatus(ctx context.Context) error {
	var readOnly, autocommit bool
	if err := s.QueryRowContext(ctx, s.status).Scan(&s.now, &readOnly, &autocommit); err != nil {
		return err
	}
	if !autocommit {
		s.unusable, s.spoiled = errNoAutocommit, true // it would be left in a transaction
	} else if readOnly {
		s.unusable = errReadOnly
	}
	return nil
}

func (s *session) readOnly() bool { return s != nil && errors.Is(s.unusable, errReadOnly) }

func (s *session) close() {
	if s.spoiled {
		_ = s.Raw(func(any) error { return driver.ErrBadConn })
	}
	_ = s.Close()
}

// empty reports whether each of the two tables has no row, or does not exist.
func (s *session) empty(ctx context.Context) (bool, error) {
	for _, table := range []string{"snowguid_stores", "snowguid_workers"} {
		var one int
		err := s.QueryRowContext(ctx, s.bind("SELECT 1 FROM <schema>"+table+" LIMIT 1", s.schema)).Scan(&one)
		if !errors.Is(err, sql.ErrNoRows) && !matches(err, s.noTable) {
			return false, err
		}
	}
	return true, nil
}

// each runs a query, and calls scan for each row.
func (s *session) each(ctx context.Context, query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := s.QueryContext(ctx, s.bind(query, s.schema), args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// write commits one statement durably, and reports whether it changed a row.
func (s *session) write(ctx context.Context, statement string, args ...any) (changed bool, err error) {
	if s.unusable != nil {
		return false, s.unusable
	}
	if s.pragma {
		var level int
		pragma := s.bind("PRAGMA <schema>synchronous", s.schema)
		if err := s.QueryRowContext(ctx, pragma).Scan(&level); err != nil {
			return false, err
		}
		if _, err := s.ExecContext(ctx, pragma+" = EXTRA"); err != nil {
			return false, err
		}
		defer func() { _, _ = s.ExecContext(context.WithoutCancel(ctx), fmt.Sprint(pragma, " = ", level)) }()
	}
	result, err := s.ExecContext(ctx, s.bind(statement+s.durable, s.schema), args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows == 1, err
}
