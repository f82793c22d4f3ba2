package main

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"sync/atomic"
	"time"

	_ "modernc.org/sqlite"

	"github.com/snowguid/snowguid/guid"
)

const schema = `
CREATE TABLE IF NOT EXISTS messages (
	id           INTEGER PRIMARY KEY,
	conversation INTEGER NOT NULL,
	seq          INTEGER NOT NULL,
	sender       TEXT NOT NULL,
	client_key   TEXT NOT NULL,
	reply_to     INTEGER,
	body         TEXT NOT NULL,
	UNIQUE (conversation, seq),
	UNIQUE (sender, client_key)
);
CREATE INDEX IF NOT EXISTS history ON messages (conversation, id);`

// A Store keeps messages in SQLite.
type Store struct {
	db        *sql.DB
	committed atomic.Pointer[chan struct{}] // closed and replaced at each commit
}

func openDB(path string) (*sql.DB, error) {
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err == nil {
		db.SetMaxOpenConns(1) // SQLite has one writer, which also makes seq the order of commits
	}
	return db, err
}

// OpenStore opens or creates the database at path.
func OpenStore(ctx context.Context, path string) (*Store, error) {
	db, err := openDB(path)
	if err != nil {
		return nil, err
	}
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s := &Store{db: db}
	s.committed.Store(new(make(chan struct{})))
	return s, nil
}

// Save stores m, unless it is a redelivery (the same ID) or a client's retry (the same key).
func (s *Store) Save(ctx context.Context, m Message) error {
	_, err := s.db.ExecContext(ctx, `
		INSERT INTO messages (id, conversation, seq, sender, client_key, reply_to, body)
		SELECT ?1, ?2, coalesce(max(seq), 0) + 1, ?3, ?4, ?5, ?6 FROM messages WHERE conversation = ?2
		ON CONFLICT (id) DO NOTHING
		ON CONFLICT (sender, client_key) DO NOTHING`,
		m.ID, m.Conversation, m.Sender, m.ClientKey, m.ReplyTo, m.Body)
	close(*s.committed.Swap(new(make(chan struct{}))))
	return err
}

// Await returns the ID of a client's message once it is stored.
func (s *Store) Await(ctx context.Context, sender, clientKey string) (id guid.ID, err error) {
	for {
		committed := *s.committed.Load()
		err = s.db.QueryRowContext(ctx, `SELECT id FROM messages WHERE sender = ? AND client_key = ?`, sender, clientKey).Scan(&id)
		if !errors.Is(err, sql.ErrNoRows) {
			return id, err
		}
		select {
		case <-committed:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

const selectMessages = `SELECT id, conversation, seq, sender, client_key, reply_to, body FROM messages WHERE conversation = ? AND `

// Before returns a page of history, newest first. Pass its last ID to get the next page.
func (s *Store) Before(ctx context.Context, conversation, before guid.ID, limit int) ([]Message, error) {
	return collect(s.db.QueryContext(ctx, selectMessages+`id < ? ORDER BY id DESC LIMIT ?`, conversation, before, limit))
}

// Between returns the messages stamped from one time up to another.
func (s *Store) Between(ctx context.Context, conversation guid.ID, from, to time.Time) ([]Message, error) {
	l := guid.Standard()
	return collect(s.db.QueryContext(ctx, selectMessages+`id >= ? AND id < ? ORDER BY id`, conversation, l.MinID(from), l.MinID(to)))
}

// Since is live sync. Its cursor is a Seq, because a smaller ID can be committed after a larger one.
func (s *Store) Since(ctx context.Context, conversation guid.ID, seq int64) ([]Message, error) {
	return collect(s.db.QueryContext(ctx, selectMessages+`seq > ? ORDER BY seq`, conversation, seq))
}

func collect(rows *sql.Rows, err error) (messages []Message, _ error) {
	if err != nil {
		return nil, err
	}
	for rows.Next() && err == nil {
		var m Message
		err = rows.Scan(&m.ID, &m.Conversation, &m.Seq, &m.Sender, &m.ClientKey, &m.ReplyTo, &m.Body)
		messages = append(messages, m)
	}
	return messages, errors.Join(err, rows.Err(), rows.Close())
}
