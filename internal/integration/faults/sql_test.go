//go:build unix

package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

// The driver's busy timeout is left at 0, so each collision reaches the store as SQLITE_BUSY.
func TestSQLiteIsSharedByProcessesThatStartTogether(t *testing.T) {
	f := newFleet(t)
	c := config{Driver: "sqlite", DSN: sqltest.SQLite(t).DSN(), Dialect: sqlstore.SQLite, Window: time.Minute, Skew: 10 * time.Second, Last: 7}
	for range c.Last + 1 {
		f.spawn(c)
	}
	workers := map[int64]bool{}
	for _, h := range f.holders {
		h.progress()
		h.requireNoFailedCall()
		workers[h.worker()] = true
	}
	assert.Len(t, workers, len(f.holders))
}

func TestSQLMarkSurvivesTheHolderAndTheServer(t *testing.T) {
	f, s := newFleet(t), sqltest.Postgres(t, "synchronous_commit=off", "wal_writer_delay=10s")
	c := config{Driver: "pgx", DSN: s.DSN(), Dialect: sqlstore.Postgres, Window: time.Second, Skew: 10 * time.Second}
	first := f.start(c.offset(2 * time.Second))
	first.kill()
	s.Kill()
	s.Run()
	f.start(c).requireAfter(first)
}
