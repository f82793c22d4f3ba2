package sqlstore

import (
	"database/sql"
	"runtime"
	"sync"
	"weak"
)

var turnsByDB sync.Map // weak.Pointer[sql.DB] to chan struct{}

// turnsOf returns the limit on requests in flight that all of db's stores share. An sql.DB has no
// limit by default, so a thousand stores would take every connection that the server has.
func turnsOf(db *sql.DB, limit int) chan struct{} {
	key := weak.Make(db)
	turns, found := turnsByDB.LoadOrStore(key, make(chan struct{}, limit))
	if !found {
		runtime.AddCleanup(db, func(key weak.Pointer[sql.DB]) { turnsByDB.Delete(key) }, key)
	}
	return turns.(chan struct{})
}
