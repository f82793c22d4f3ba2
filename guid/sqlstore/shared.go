package sqlstore

import (
	"database/sql"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"weak"
)

// shared is what all the stores of one sql.DB have in common.
type shared struct {
	// slots limits the requests in flight. An sql.DB has no limit by default, so a thousand stores
	// would take every connection that the server has.
	slots chan struct{}
	// foundReadOnly is when even a new connection was last found to be read-only.
	foundReadOnly atomic.Pointer[time.Time]
}

var sharedByDB sync.Map // weak.Pointer[sql.DB] to *shared

func sharedBy(db *sql.DB, slots int) *shared {
	key := weak.Make(db)
	s, found := sharedByDB.LoadOrStore(key, &shared{slots: make(chan struct{}, slots)})
	if !found {
		runtime.AddCleanup(db, func(key weak.Pointer[sql.DB]) { sharedByDB.Delete(key) }, key)
	}
	return s.(*shared)
}
