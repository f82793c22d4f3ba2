package sqlstore

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"fmt"
)

// This file stores histories, in the two tables that the store has anyway. A third table would need a
// migration and new rights, and would stop a logical replication whose subscriber lacks it.
//
// A history is a row of snowguid_workers. Its name is empty, which no store's can be. The other
// columns are borrowed, so their names mislead, and no other file uses them in this sense:
//
//	worker    history.key
//	token     history.token
//	reach_ms  history.half
//	floor_ms  history.since
//	mark_ms   history.until
//	holder    the identity, for a person to read
//
// It has a copy in snowguid_stores, so that its half is still known after a TRUNCATE of the other table:
//
//	name      "history " and the token
//	format    0, which no store has
//	layout    "half 1 since 1767225600000"
//
// No two histories insert the same key, so the rows can be replicated anywhere.
const (
	copyPrefix = "history "
	copyFormat = 0
	copyText   = "half %d since %d"
)

func historyKey(identity string) int64 {
	sum := sha256.Sum256([]byte(identity))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

func (s *session) selectHistories(ctx context.Context) (all []history, err error) {
	err = s.each(ctx, "SELECT worker, token, reach_ms, floor_ms, mark_ms FROM <schema>snowguid_workers WHERE name = ''", nil, func(rows *sql.Rows) error {
		var h history
		err := rows.Scan(&h.key, &h.token, &h.half, &h.since, &h.until)
		all = append(all, h)
		return err
	})
	return all, err
}

// selectCopies also reports whether snowguid_stores has a row of any kind. A copy has no key or until.
func (s *session) selectCopies(ctx context.Context) (copies []history, anyRow bool, err error) {
	err = s.each(ctx, "SELECT name, format, layout FROM <schema>snowguid_stores", nil, func(rows *sql.Rows) error {
		var h history
		var format int64
		var text string
		err := rows.Scan(&h.token, &format, &text)
		if _, bad := fmt.Sscanf(text, copyText, &h.half, &h.since); format == copyFormat && bad == nil {
			copies = append(copies, h)
		}
		anyRow = true
		return err
	})
	return copies, anyRow, err
}

// insertHistory does nothing if another client has just recorded the same history.
func (s *session) insertHistory(ctx context.Context, h history, identity string) error {
	first, err := s.write(ctx, s.insertWorker(), h.until, h.since, h.token, fmt.Sprintf("%.200s", identity), h.half, "", h.key)
	if first {
		_, err = s.write(ctx, s.insertStore(), copyPrefix+h.token, copyFormat, fmt.Sprintf(copyText, h.half, h.since))
	}
	return err
}

// updatePause writes next's until and since, if the row still has old's until.
func (s *session) updatePause(ctx context.Context, old, next history) error {
	_, err := s.write(ctx, "UPDATE <schema>snowguid_workers SET mark_ms = ?, floor_ms = ? WHERE name = '' AND worker = ? AND mark_ms = ?",
		next.until, next.since, old.key, old.until)
	return err
}

// updateHalf writes h's half and since.
func (s *session) updateHalf(ctx context.Context, h history) error {
	// A role may lack the right to update the copy. After a TRUNCATE, only the pause would then protect.
	_, _ = s.write(ctx, "UPDATE <schema>snowguid_stores SET layout = ? WHERE name = ?", fmt.Sprintf(copyText, h.half, h.since), copyPrefix+h.token)
	_, err := s.write(ctx, "UPDATE <schema>snowguid_workers SET floor_ms = ?, reach_ms = ? WHERE name = '' AND worker = ?", h.since, h.half, h.key)
	return err
}
