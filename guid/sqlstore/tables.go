package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/snowguid/snowguid/internal/pool"
)

const format = 1

// tables is a [pool.Backend]: the rows of one name.
type tables struct {
	database
	store string
	reach time.Duration // this user's window + skew
}

func (t *tables) Read(ctx context.Context, workers []int64) (pool.View, error) {
	var v pool.View
	err := t.request(ctx, func(s *session) error {
		v = pool.View{Now: s.now, Unusable: s.unusable, Reach: t.reach, NoFailover: t.half == "", LocalClock: t.dialect == dialects[SQLite]}
		err := t.readRows(ctx, s, workers, &v)
		if matches(err, t.noTable) {
			err = nil
		} else if err == nil && len(workers) != 1 && !v.NoFailover && s.unusable == nil { // there is a choice to make
			v.Half, err = s.readHalf(ctx)
			v.Version = strconv.FormatInt(v.Half, 10)
		}
		return err
	})
	if err != nil {
		return pool.View{}, err
	}
	return v, nil
}

func (t *tables) readRows(ctx context.Context, s *session, workers []int64, v *pool.View) error {
	var among string
	var args []any // what database/sql takes
	if workers != nil {
		among = " AND w.worker IN (?" + strings.Repeat(", ?", len(workers)-1) + ")"
	}
	for _, worker := range workers {
		args = append(args, worker)
	}
	rows, err := s.QueryContext(ctx, t.bind("SELECT s.format, s.layout, w.worker, "+
		"coalesce(w.mark_ms, 0), coalesce(w.floor_ms, 0), coalesce(w.token, ''), coalesce(w.holder, ''), coalesce(w.reach_ms, 0) "+
		"FROM snowguid_stores s LEFT JOIN snowguid_workers w ON w.name = s.name"+among+" WHERE s.name = ?"), append(args, t.store)...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for v.Records = map[int64]pool.Record{}; rows.Next(); v.Ready = true {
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
	}
	return rows.Err()
}

// Open runs DDL only if a table is missing, because even CREATE TABLE IF NOT EXISTS needs the right.
func (t *tables) Open(ctx context.Context, _ pool.View, layout string) error {
	return t.request(ctx, func(s *session) error {
		if s.unusable != nil {
			return s.unusable
		}
		var failure error
		// On PostgreSQL, those who create a table at the same moment as another fail. The table is there.
		for attempts := 0; ; attempts++ {
			err := t.readRows(ctx, s, []int64{0}, new(pool.View))
			if err == nil {
				break
			} else if !matches(err, t.noTable) {
				return err
			}
			if attempts == 3 {
				return fmt.Errorf("the tables cannot be created; grant the right, or run Dialect.Schema: %w", cmp.Or(failure, err))
			}
			for _, statement := range t.schema() {
				if _, failure = s.ExecContext(ctx, statement); matches(failure, t.busy) {
					return failure
				} else if failure != nil {
					break
				}
			}
		}
		_, err := s.write(ctx, t.insertion("INTO snowguid_stores (name, format, layout) VALUES (?, ?, ?)"), t.store, format, layout)
		return err
	})
}

// Swap always changes a row that it matches, so it does not matter which of the two MySQL counts.
func (t *tables) Swap(ctx context.Context, v pool.View, old, next pool.Record) (bool, error) {
	statement := t.insertion("INTO snowguid_workers (mark_ms, floor_ms, token, holder, reach_ms, name, worker) VALUES (?, ?, ?, ?, ?, ?, ?)")
	args := []any{next.Mark, next.Floor, next.Token, next.Holder, next.Reach.Milliseconds(), t.store, old.Worker}
	if old.Exists {
		statement = "UPDATE snowguid_workers SET mark_ms = ?, floor_ms = ?, token = ?, holder = ?, reach_ms = ? " +
			"WHERE name = ? AND worker = ? AND mark_ms = ? AND floor_ms = ? AND token = ?"
		args = append(args, old.Mark, old.Floor, old.Token)
	}
	var swapped bool
	if err := t.request(ctx, func(s *session) (err error) {
		if v.Version != "" && s.unusable == nil { // a worker that was chosen on another primary is from the wrong half
			if half, err := s.readHalf(ctx); err != nil || half != v.Half {
				return err
			}
		}
		swapped, err = s.write(ctx, statement, args...)
		return err
	}); err != nil {
		return false, err
	}
	return swapped, nil
}
