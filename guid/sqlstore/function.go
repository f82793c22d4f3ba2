package sqlstore

import (
	_ "embed"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/pool"
)

var (
	//go:embed function.sql
	installTemplate string
	// nextTemplate is the body of snowguid_next(). The installation passes it through SQL's format(),
	// with the names of the two sequences, the list of workers, and the function's own name.
	//
	//go:embed next.sql
	nextTemplate string
)

// The keys of advisory locks.
const (
	callLock    int64 = 0x736e6f7767756964 // "snowguid" in ASCII; held to move the sequence
	installLock       = callLock + 1       // held by any installation
	// An installation also holds the lock with this first key, and its worker's low 32 bits as the second.
	workerLockClass int32 = 0x736e6f77
)

// wideGap is the least gap between two ticks' IDs that lets calls skip the lock. Each waiting call uses
// up one value of it. PostgreSQL allows fewer than 2^18 sessions, and the rest is for cancelled calls.
const wideGap = 1 << 20

// PostgresFunction returns one SQL statement that creates these in PostgreSQL's current schema:
//
//	snowguid_next() RETURNS bigint                   a new ID, as in: id bigint PRIMARY KEY DEFAULT snowguid_next()
//	snowguid_time(id bigint) RETURNS timestamptz     as [guid.Layout.Decode]
//	snowguid_min_id(t timestamptz) RETURNS bigint    as [guid.Layout.MinID]
//
// The statement is a complete migration. It needs PostgreSQL 14, and no extension or superuser. It is
// safe to run again, also with a new worker. It refuses another layout, and a worker that a generator
// or another schema's function uses in that database.
//
// Use the worker in one database only. A [Store] in that database never hands it out. If the
// generators' store is elsewhere, call Reserve on it first.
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
	tickShift := l.WorkerBits + l.SequenceBits
	lastTick, sequenceMask := ones(l.TimeBits), ones(l.SequenceBits)
	workerMask := ones(l.WorkerBits) << workerShift

	// A float8 is exact to the microsecond, as PostgreSQL's clock is, and quicker than a numeric.
	const secondsNow = "pg_catalog.date_part('epoch', pg_catalog.clock_timestamp())"
	epoch := float64(l.Epoch.Unix()) + float64(l.Epoch.Nanosecond())/1e9
	tickSeconds := strconv.FormatFloat(l.Tick.Seconds(), 'f', -1, 64)
	tickNow := fmt.Sprintf("pg_catalog.floor((%s OPERATOR(pg_catalog.-) %.7f) OPERATOR(pg_catalog./) %s)", secondsNow, epoch, tickSeconds)

	// oldBody is a LIKE pattern for the source of release 0.3.0's function in this layout.
	oldBody := fmt.Sprintf("%% - %.7f) / %s);%% tick <= %d %%((next >> %d) << %d) | ((next & %d) << %d)%%",
		epoch, tickSeconds, lastTick, l.SequenceBits, tickShift, sequenceMask, sequenceShift)

	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	return strings.NewReplacer(
		"{layout}", l.String(),
		"{epoch}", l.Epoch.UTC().Format(time.RFC3339),
		"{expires}", l.Expires().Format(time.RFC3339),
		"{epochSeconds}", number(l.Epoch.Unix()),
		"{epochNanoseconds}", strconv.Itoa(l.Epoch.Nanosecond()),
		"{lifetimeNanoseconds}", number(l.Tick.Nanoseconds()<<l.TimeBits),
		"{lastID}", number(ones(l.TimeBits+tickShift)),

		"{secondsNow}", secondsNow,
		"{tickNow}", tickNow,
		"{tickSeconds}", tickSeconds,
		"{tickNanoseconds}", number(l.Tick.Nanoseconds()),
		"{tickShift}", strconv.Itoa(tickShift),
		"{lastTick}", number(lastTick),
		"{idsPerTick}", number(1<<tickShift),
		// A restore is noticed only if its dump is older than this. With 100 ticks or more, the wait
		// that follows takes at most 1% of the time.
		"{oldAfterTicks}", number(max(int64(time.Second/l.Tick), 100)),

		"{worker}", number(worker),
		"{workerBits}", strconv.Itoa(l.WorkerBits),
		"{workerField}", number(worker<<workerShift),
		"{workerMask}", number(workerMask),

		"{sequenceBits}", strconv.Itoa(l.SequenceBits),
		"{sequenceField}", number(sequenceMask<<sequenceShift),
		"{spreadMask}", number(sequenceMask/2),
		"{step}", number(1<<sequenceShift),
		"{gapIsWide}", strconv.FormatBool(sequenceShift == 0 && workerMask >= wideGap),
		// Each function of a database has a setting of its own.
		"{modeSetting}", fmt.Sprintf("snowguid.m%08x", crc32.ChecksumIEEE(fmt.Append(nil, worker, l.String()))),

		"{callLock}", number(callLock),
		"{installLock}", number(installLock),
		"{workerLockClass}", number(int64(workerLockClass)),
		"{workerLock}", number(int64(int32(worker))),
		"{installed}", installedFunctions,
		"{oldBody}", oldBody,
		"{forever}", number(pool.Forever),
		"{longestPause}", number(2*pauseFor.Milliseconds()),
	).Replace(strings.Replace(installTemplate, "{next}", nextTemplate, 1)), nil
}

// ones returns the number whose lowest n bits are set.
func ones(n int) int64 { return int64(uint64(1)<<n - 1) }
