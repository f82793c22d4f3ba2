package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/pool"
)

const (
	format = 1
	// reloadGap is how long a holder waits before it writes rows that have vanished. A restore may be
	// about to load them, and would fail if it found them there.
	reloadGap = time.Second
)

var errDropped = errors.New("the tables have been dropped, and are left for a restore to make")

// tables is a [pool.DurableBackend]: the rows of one name.
type tables struct {
	database
	store  string
	schema atomic.Pointer[string]    // nil until it is given or the store is seen
	seen   atomic.Pointer[time.Time] // when the store was last there, or nil
	// restoreGap is how long after that a holder waits before it creates dropped tables, in case a
	// restore is under way. It is half the window, so that the record is back before any call fails.
	restoreGap time.Duration
}

// request is the database's, in the tables' schema.
func (t *tables) request(ctx context.Context, f func(*session) error) error {
	return t.database.request(ctx, func(s *session) (err error) {
		if known := t.schema.Load(); known != nil {
			s.schema = *known
		} else if s.schema, err = t.find(ctx, s, t.store); err != nil {
			return err
		}
		return f(s)
	})
}

func (t *tables) Read(ctx context.Context, workers []int64) (pool.View, error) {
	var v pool.View
	if err := t.request(ctx, func(s *session) error {
		v = pool.View{Now: s.now, Reach: t.reach, LocalClock: t.dialect == dialects[SQLite]}
		_, err := t.read(ctx, s, workers, &v)
		if v.Unusable = s.unusable; matches(err, t.noTable) {
			err = nil
		}
		if err == nil && v.Layout == "" {
			v.Empty, err = s.empty(ctx)
		}
		return err
	}); err != nil {
		return pool.View{}, err
	}
	return v, nil
}

// read takes the records first, so that a loss between the two shows as a new history.
func (t *tables) read(ctx context.Context, s *session, workers []int64, v *pool.View) (histories, error) {
	if err := t.readRecords(ctx, s, workers, v); err != nil {
		return histories{}, err
	}
	if v.Layout != "" {
		t.schema.CompareAndSwap(nil, new(s.schema))
		t.seen.Store(new(time.Now()))
	}
	h, err := s.readHistories(ctx)
	if err == nil {
		h.current.describe(v)
	}
	return h, err
}

func (t *tables) readRecords(ctx context.Context, s *session, workers []int64, v *pool.View) error {
	var among string
	var args []any // what database/sql takes
	if workers != nil {
		among = " AND w.worker IN (?" + strings.Repeat(", ?", len(workers)-1) + ")"
	}
	for _, worker := range workers {
		args = append(args, worker)
	}
	v.Records = map[int64]pool.Record{}
	return s.each(ctx, "SELECT s.format, s.layout, w.worker, "+
		"coalesce(w.mark_ms, 0), coalesce(w.floor_ms, 0), coalesce(w.token, ''), coalesce(w.holder, ''), coalesce(w.reach_ms, 0) "+
		"FROM <schema>snowguid_stores s LEFT JOIN <schema>snowguid_workers w ON w.name = s.name"+among+" WHERE s.name = ?",
		append(args, t.store), func(rows *sql.Rows) error {
			var found, reach int64
			var worker sql.NullInt64
			r := pool.Record{Exists: true}
			if err := rows.Scan(&found, &v.Layout, &worker, &r.Mark, &r.Floor, &r.Token, &r.Holder, &reach); err != nil {
				return err
			}
			if found != format || v.Layout == "" {
				return fmt.Errorf("snowguid_stores has format %d and layout %.200q; this release reads format %d", found, v.Layout, format)
			}
			if worker.Valid {
				r.Worker, r.Reach, r.Damaged = worker.Int64, time.Duration(reach)*time.Millisecond, r.Floor < 0 || r.Floor > r.Mark
				v.Records[r.Worker] = r
			}
			return nil
		})
}

// Open writes the history before the name. Otherwise, of two processes that start together in an empty
// database, one could find the other's name with no history, and take that for a loss.
func (t *tables) Open(ctx context.Context, v pool.View, layout string) error {
	if v.Layout == "" && v.Holding {
		select {
		case <-time.After(min(reloadGap, t.restoreGap/4)):
		case <-ctx.Done():
			return fmt.Errorf("the store has vanished from the database: %w", ctx.Err())
		}
	}
	return t.request(ctx, func(s *session) error {
		var found pool.View
		h, err := t.readOrCreate(ctx, s, &found, v.Holding)
		switch {
		case err != nil:
		case h.current.token == "":
			err = s.begin(ctx, h, v.Holding)
		case h.current.pauseTooLong(s.now):
			_, err = s.pause(ctx, h.current)
		}
		if err == nil && found.Layout == "" {
			_, err = s.write(ctx, s.insertStore(), t.store, format, layout)
		}
		return err
	})
}

// readOrCreate runs DDL only if a table is missing, because even CREATE TABLE IF NOT EXISTS needs the right.
func (t *tables) readOrCreate(ctx context.Context, s *session, v *pool.View, holding bool) (histories, error) {
	var failure error
	// If two sessions create a table at once, PostgreSQL fails one of them. So a failure counts only
	// if the table is still missing.
	for attempts := 0; ; attempts++ {
		h, err := t.read(ctx, s, []int64{0}, v)
		if !matches(err, t.noTable) || s.unusable != nil {
			return h, cmp.Or(s.unusable, err)
		}
		if seen := t.seen.Load(); holding && seen != nil && time.Since(*seen) < t.restoreGap {
			return h, &guid.RetryError{Err: errDropped}
		}
		if attempts == 3 {
			return h, fmt.Errorf("the tables cannot be created in %q; grant the right, or run Dialect.Schema: %w", s.schema, cmp.Or(failure, err))
		}
		for _, statement := range t.creation() {
			if _, failure = s.ExecContext(ctx, s.bind(statement, s.schema)); matches(failure, t.busy) {
				return h, failure
			} else if failure != nil {
				break
			}
		}
	}
}

func (t *tables) Pause(ctx context.Context, v *pool.View) error {
	var paused history
	if err := t.request(ctx, func(s *session) error {
		h, err := s.readHistories(ctx)
		if paused = h.current; err != nil || paused.version() != v.Version {
			return err
		}
		paused, err = s.pause(ctx, h.current)
		return err
	}); err != nil {
		return err
	}
	paused.describe(v)
	return nil
}

func (t *tables) Swap(ctx context.Context, v pool.View, old, next pool.Record) (bool, error) {
	var swapped bool
	if err := t.request(ctx, func(s *session) error {
		h, err := s.readHistories(ctx)
		if err != nil || s.unusable != nil || !h.accept(v.Version, s.now) {
			return cmp.Or(err, s.unusable)
		}
		if err = s.resume(ctx, h); err == nil {
			swapped, err = t.replace(ctx, s, old, next, "")
		}
		return err
	}); err != nil {
		return false, err
	}
	return swapped, nil
}

func (t *tables) SwapOwn(ctx context.Context, old, next pool.Record) (int64, bool, error) {
	return t.swapOwnIf(ctx, old, next, "")
}

// swapOwnIf is SwapOwn, with more SQL for the end of its WHERE clause.
func (t *tables) swapOwnIf(ctx context.Context, old, next pool.Record, condition string) (int64, bool, error) {
	var now int64
	var swapped bool
	if err := t.request(ctx, func(s *session) (err error) {
		now = s.now
		if swapped, err = t.replace(ctx, s, old, next, condition); matches(err, t.noTable) {
			return nil
		}
		return err
	}); err != nil {
		return 0, false, err
	}
	if swapped {
		t.seen.Store(new(time.Now()))
	}
	return now, swapped, nil
}

// replace always changes a row that it matches, so it does not matter which of the two MySQL counts.
func (t *tables) replace(ctx context.Context, s *session, old, next pool.Record, condition string) (bool, error) {
	args := []any{next.Mark, next.Floor, next.Token, next.Holder, next.Reach.Milliseconds(), t.store, old.Worker}
	if !old.Exists {
		return s.write(ctx, s.insertWorker(), args...)
	}
	return s.write(ctx, "UPDATE <schema>snowguid_workers SET mark_ms = ?, floor_ms = ?, token = ?, holder = ?, reach_ms = ? "+
		"WHERE name = ? AND worker = ? AND mark_ms = ? AND floor_ms = ? AND token = ?"+condition, append(args, old.Mark, old.Floor, old.Token)...)
}
