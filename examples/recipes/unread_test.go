package recipes

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/guidtest"
	"github.com/snowguid/snowguid/internal/sqltest"
)

type chatMessage struct {
	ID, Conversation        guid.ID
	Sender, ClientKey, Body string
}

func saveMessage(ctx context.Context, db *sql.DB, m chatMessage) error {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()

	var seq int64 // this statement locks the conversation's row until the transaction ends
	err = tx.QueryRowContext(ctx, `
		INSERT INTO conversations AS c (id, last_seq) VALUES ($1, 1)
		ON CONFLICT (id) DO UPDATE SET last_seq = c.last_seq + 1 RETURNING last_seq`, m.Conversation).Scan(&seq)
	if err != nil {
		return err
	}
	err = tx.QueryRowContext(ctx, `
		INSERT INTO messages (id, conversation, seq, sender, client_key, body) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT DO NOTHING RETURNING seq`, m.ID, m.Conversation, seq, m.Sender, m.ClientKey, m.Body).Scan(&seq)
	if errors.Is(err, sql.ErrNoRows) {
		return nil // the message is already stored, and the rollback gives its number back
	} else if err != nil {
		return err
	}
	return tx.Commit()
}

func chatDatabase(t *testing.T) *sql.DB {
	s := sqltest.Postgres(t, "fsync=off")
	s.Exec(pageBlock(t, "messaging.md", "Number messages on PostgreSQL", "sql"))
	s.DB.SetMaxIdleConns(20)
	return s.DB
}

func TestUnreadCountSeesAMessageThatIsCommittedLate(t *testing.T) {
	db := chatDatabase(t)
	late, read := chatMessage{100, 1, "ann", "a", ""}, chatMessage{200, 1, "bob", "b", ""}
	require.NoError(t, saveMessage(t.Context(), db, read))
	var lastRead int64
	require.NoError(t, db.QueryRow("SELECT max(seq) FROM messages").Scan(&lastRead))
	require.NoError(t, saveMessage(t.Context(), db, late))

	var byID, bySeq int
	require.NoError(t, db.QueryRow("SELECT count(*) FROM messages WHERE id > $1", read.ID).Scan(&byID))
	require.NoError(t, db.QueryRow(pageBlock(t, "messaging.md", "Count unread messages", "sql"), 1, lastRead).Scan(&bySeq))
	assert.Equal(t, []int{0, 1}, []int{byID, bySeq})
}

func TestAReaderMissesNoMessageOfConcurrentWriters(t *testing.T) {
	const writers, messages = 8, 150
	db, g := chatDatabase(t), guidtest.New(t)
	ids := make([]guid.ID, writers*messages)
	require.NoError(t, g.Fill(t.Context(), ids))

	// Writers work in pairs on the same messages, as after a redelivery. Each then retries under a new ID.
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for i := range messages {
				m := chatMessage{ids[w/2*messages+i], 1, fmt.Sprint("user", w/2), fmt.Sprint(i), "hello"}
				assert.NoError(t, saveMessage(t.Context(), db, m))
				m.ID = ids[(writers+w)/2*messages+i]
				assert.NoError(t, saveMessage(t.Context(), db, m))
			}
		})
	}
	defer wg.Wait()
	done := make(chan struct{})
	go func() { wg.Wait(); close(done) }()

	var cursor, seen int
	for last := false; !last; {
		select {
		case <-done:
			last = true
		default:
		}
		var found int
		require.NoError(t, db.QueryRow("SELECT count(*), coalesce(max(seq), $1) FROM messages WHERE seq > $1", cursor).Scan(&found, &cursor))
		seen += found
		require.Equal(t, cursor, seen, "a number was skipped")
	}
	assert.Equal(t, writers/2*messages, seen)
}
