package sqlstore

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/pool"
)

// pauseFor is the longest time between a holder's renewals, and 2 s for the renewal itself.
const pauseFor = 12 * time.Second

// A history's copy has keptName and its token as its name, and keptHistory as its layout.
const keptName, keptHistory = "history ", "half %d since %d"

var (
	errPaused = errors.New("the database may have lost data in a failover, a restore or a move, so holders get time to write their records again")
	errNoKey  = errors.New("snowguid_stores or snowguid_workers has no primary key; wait for a restore to end, or add the keys of Dialect.Schema")
)

// A history is one line of the database's commits. A promotion, a restore, a move and a truncated
// table each begin another, which may lack the last claims of the one before.
//
// Each has a row in snowguid_workers, under the empty name, and a copy in snowguid_stores, with
// format 0, that outlasts a TRUNCATE. A table of their own would need a migration and new rights,
// and would stop a logical replication whose subscriber lacks it. No two histories insert the same
// key, so the rows can be replicated anywhere.
type history struct {
	key   int64  // a hash of what the server says of itself and of the table
	token string // random; "" if the history has no row yet
	half  int64
	since int64 // when its first pause ended, or when it came back into use after another
	until int64 // when its latest pause ends
}

// histories is what a session finds: the history that it is in, and those before.
type histories struct {
	current  history
	identity string   // what the current key is a hash of
	versions []string // of all that have a row
	latest   history  // of those whose first pause is over; no other has granted a claim
}

func (h *histories) consider(other history, now int64) {
	if other.since <= now && (h.latest.token == "" || other.since > h.latest.since) {
		h.latest = other
	}
}

// returned reports whether the current history has been left for another, as when MySQL fails over to
// a server that was the primary before. The writers of a cluster look the same, so there is no pause.
func (h *histories) returned() bool {
	return h.current.token != "" && h.latest.since > h.current.since
}

// accept reports whether a write may rest on a view of that version. It may come from another writer
// of a cluster, since a load balancer can send each request to a different one.
func (h *histories) accept(version string, now int64) bool {
	return h.current.token != "" && (version == h.current.version() || h.current.until < now && slices.Contains(h.versions, version))
}

// readHistories sets s.unusable if a table has no primary key. An insert could then make a second
// row for a worker, and the rest of a restore would fail for good.
func (s *session) readHistories(ctx context.Context) (h histories, err error) {
	var keys int
	var schemas []any // what database/sql takes
	for range strings.Count(s.catalog, "?") {
		schemas = append(schemas, s.schema)
	}
	if err := s.QueryRowContext(ctx, s.bind(s.catalog, ""), schemas...).Scan(&keys, &h.identity); err != nil {
		return h, err
	}
	for _, query := range s.lineage {
		var part string
		if err := s.QueryRowContext(ctx, query).Scan(&part); err != nil && !matches(err, withheld) {
			return h, err
		}
		h.identity += " " + part
	}
	sum := sha256.Sum256([]byte(h.identity))
	h.current.key = int64(binary.BigEndian.Uint64(sum[:]) >> 1)
	err = s.each(ctx, "SELECT worker, token, reach_ms, floor_ms, mark_ms FROM <schema>snowguid_workers WHERE name = ''", nil, func(rows *sql.Rows) error {
		var row history
		err := rows.Scan(&row.key, &row.token, &row.half, &row.since, &row.until)
		h.versions = append(h.versions, row.version())
		if h.consider(row, s.now); row.key == h.current.key {
			h.current = row
		}
		return err
	})
	if h.returned() {
		h.current.half = 1 - h.latest.half
	}
	if err == nil && keys != 2 && s.unusable == nil {
		s.unusable = errNoKey
	}
	return h, err
}

// settled is false for a new history, and for a pause that began while the server's clock was ahead.
func (h history) settled(now int64) bool {
	return h.token != "" && h.until <= now+2*pauseFor.Milliseconds()
}

func (h history) version() string { return fmt.Sprint(h.key, " ", h.token, " ", h.until) }

// describe fills in what a view says of its history.
func (h history) describe(v *pool.View) {
	v.Ready, v.Half, v.Fence, v.Version = v.Layout != "" && h.settled(v.Now), h.half, h.until, h.version()
	if left := time.UnixMilli(h.until + 1).Sub(time.UnixMilli(v.Now)); left > 0 {
		v.Fenced = func() error { return &guid.RetryError{After: left, Err: errPaused} }
	}
}

// begin records the current history, with a pause and the other half than the latest one had.
// It starts at once only if the database has no trace of any store, and is not known to have been used.
func (s *session) begin(ctx context.Context, h histories, used bool) error {
	used = used || h.latest.token != ""
	if err := s.each(ctx, "SELECT name, format, layout FROM <schema>snowguid_stores", nil, func(rows *sql.Rows) error {
		var kept history
		var format int64
		var text string
		err := rows.Scan(&kept.token, &format, &text)
		if _, bad := fmt.Sscanf(text, keptHistory, &kept.half, &kept.since); format == 0 && bad == nil {
			h.consider(kept, s.now)
		}
		used = true
		return err
	}); err != nil {
		return err
	}
	next := history{token: rand.Text(), half: 1 - h.latest.half}
	if used {
		next.until = s.now + pauseFor.Milliseconds()
	}
	first, err := s.write(ctx, s.insertWorker(), next.until, next.until, next.token, fmt.Sprintf("%.200s", h.identity), next.half, "", h.current.key)
	if first {
		_, err = s.write(ctx, s.insertStore(), keptName+next.token, 0, fmt.Sprintf(keptHistory, next.half, next.until))
	}
	return err
}

// pause begins a pause in h, unless another client just has.
func (s *session) pause(ctx context.Context, h history) error {
	until := s.now + pauseFor.Milliseconds()
	_, err := s.write(ctx, "UPDATE <schema>snowguid_workers SET mark_ms = ?, floor_ms = ? WHERE name = '' AND worker = ? AND mark_ms = ?",
		until, min(h.since, until), h.key, h.until)
	return err
}

// resume makes a history that has returned the latest again, with its new half.
func (s *session) resume(ctx context.Context, h histories) error {
	if !h.returned() {
		return nil
	}
	// A role may lack this right. After a TRUNCATE, only the pause would then protect.
	_, _ = s.write(ctx, "UPDATE <schema>snowguid_stores SET layout = ? WHERE name = ?",
		fmt.Sprintf(keptHistory, h.current.half, s.now), keptName+h.current.token)
	_, err := s.write(ctx, "UPDATE <schema>snowguid_workers SET floor_ms = ?, reach_ms = ? WHERE name = '' AND worker = ?",
		s.now, h.current.half, h.current.key)
	return err
}
