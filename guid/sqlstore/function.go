package sqlstore

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/snowguid/snowguid/guid"
)

//go:embed function.sql
var functionTemplate string

// functionLock is the key of the advisory lock that calls share: "snowguid" in ASCII.
const functionLock int64 = 0x736e6f7767756964

// PostgresFunction returns the SQL that creates snowguid_next() in PostgreSQL's current schema, for
//
//	id bigint PRIMARY KEY DEFAULT snowguid_next()
//
// Reserve the worker in the generators' store, and use it in one database only. The SQL needs no
// extension or superuser. It is safe to run again, also with another worker. It refuses another
// layout, and a worker that another schema uses.
//
// The IDs are unique and increasing across sessions. If the clock steps back they go on from the
// last one. As with any sequence, an ID outlasts a crash once its transaction has committed;
// docs/plain-sql.md has the details.
func PostgresFunction(l guid.Layout, worker int64) (string, error) {
	if err := l.CheckWorkers(worker, worker); err != nil {
		return "", err
	}
	workerShift, sequenceShift := l.SequenceBits, 0
	if l.SequenceAboveWorker {
		workerShift, sequenceShift = 0, l.WorkerBits
	}
	sequenceMask := int64(1)<<l.SequenceBits - 1
	// A float8 is exact to the microsecond, as PostgreSQL's clock is, and quicker than a numeric.
	const secondsNow = "date_part('epoch', clock_timestamp())"
	epoch := float64(l.Epoch.Unix()) + float64(l.Epoch.Nanosecond())/1e9
	tickSeconds := strconv.FormatFloat(l.Tick.Seconds(), 'f', -1, 64)
	return strings.NewReplacer(
		"{layout}", l.String(),
		"{epoch}", l.Epoch.UTC().Format(time.RFC3339),
		"{expires}", l.Expires().Format(time.RFC3339),
		"{secondsNow}", secondsNow,
		"{baseNow}", "coalesce(pg_sequence_last_value(%2$L), 0)",
		"{tickNow}", fmt.Sprintf("floor((%s - %.7f) / %s)", secondsNow, epoch, tickSeconds),
		"{tickSeconds}", tickSeconds,
		"{lastTick}", fmt.Sprint(int64(1)<<l.TimeBits-1),
		"{tickShift}", fmt.Sprint(l.WorkerBits+l.SequenceBits),
		"{worker}", fmt.Sprint(worker),
		"{workerField}", fmt.Sprint(worker<<workerShift),
		"{sequenceBits}", fmt.Sprint(l.SequenceBits),
		"{sequenceShift}", fmt.Sprint(sequenceShift),
		"{sequenceMask}", fmt.Sprint(sequenceMask),
		"{spreadMask}", fmt.Sprint(sequenceMask/2),
		"{callLock}", fmt.Sprint(functionLock),
		"{installLock}", fmt.Sprint(functionLock+1),
	).Replace(functionTemplate), nil
}
