package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/pool"
)

// functionPurpose is what a function's worker is listed as reserved for.
const functionPurpose = "snowguid_next()"

// installedFunctions selects each snowguid_next() of a database, with its workers, the latest first.
// They are read from its source, which every role may read and no dump leaves out. Release 0.3.0's
// source has its one worker only in the last line, already shifted into place.
const installedFunctions = `SELECT pronamespace, proowner, prosrc, coalesce(
        string_to_array(substring(prosrc FROM 'snowguid workers ([0-9,]+) of '), ',')::bigint[],
        (SELECT ARRAY[m[3]::bigint >> CASE m[2] WHEN '0' THEN m[1]::int ELSE 0 END]
         FROM regexp_matches(prosrc, 'RETURN [(][(]next >> ([0-9]+).* << ([0-9]+)[)] [|] ([0-9]+);') AS m)) AS workers
      FROM pg_catalog.pg_proc WHERE proname = 'snowguid_next' AND pronargs = 0`

// functionTables is the [pool.DurableBackend] of PostgreSQL. It is tables, except that a worker which
// snowguid_next() uses is reserved, whatever its row says.
//
// A generator and a function never both get a worker:
//
//   - An installation takes the worker's advisory lock, and then refuses a worker whose row is held.
//     It keeps the lock until its function is committed.
//   - A claim commits its row, then looks for that lock, and then looks for the function.
//
// So an installation that missed the row had the lock before the claim looked, and the claim finds
// either the lock or the function. A holder that writes a lost row again takes the same steps. An
// ordinary renewal needs no look at the lock, because its row has kept installations out all along.
type functionTables struct{ *tables }

// rowsOnly is the key of a context value that makes Read leave the functions out. Reserve sets it for a
// function's own reservation, which would otherwise seem to exist already, and never be written.
type rowsOnly struct{}

// Read looks for functions after it has read the rows, because a claim whose reply was lost takes its
// own row in a view as success.
func (t functionTables) Read(ctx context.Context, workers []int64) (pool.View, error) {
	v, err := t.tables.Read(ctx, workers)
	if err != nil || ctx.Value(rowsOnly{}) != nil {
		return v, err
	}
	used, err := t.functionWorkers(ctx, workers)
	if err != nil {
		return pool.View{}, err
	}
	records := map[int64]pool.Record{}
	maps.Copy(records, v.Records)
	for _, worker := range used {
		if r := records[worker]; r.Mark != pool.Forever || r.Damaged {
			records[worker] = pool.Record{Worker: worker, Exists: true, Mark: pool.Forever, Floor: pool.Forever, Token: "RESERVED", Holder: functionPurpose}
		}
	}
	v.Records = records
	return v, nil
}

// Swap gives an error if it has written a holder's row for a function's worker. The pool treats that as
// any write whose outcome is unknown: it uses the worker only if a later Read shows the row.
func (t functionTables) Swap(ctx context.Context, v pool.View, old, next pool.Record) (bool, error) {
	if old.Mark == pool.Forever {
		if used, err := t.functionWorkers(ctx, []int64{old.Worker}); err != nil {
			return false, err
		} else if len(used) > 0 {
			return false, fmt.Errorf("%w: %d, by %s; it stays reserved until that function is dropped", guid.ErrWorkerHeld, old.Worker, functionPurpose)
		}
	}
	swapped, err := t.tables.Swap(ctx, v, old, next)
	if !swapped || err != nil || next.Token == "" || next.Mark == pool.Forever {
		return swapped, err
	}
	used, err := t.functionWorkers(ctx, []int64{old.Worker})
	if len(used) > 0 {
		err = &guid.RetryError{Err: fmt.Errorf("%s has just taken worker %d", functionPurpose, old.Worker)}
	}
	return err == nil, err
}

// SwapOwn renews no lease on a function's worker. A restore can create the function under a holder,
// because it runs no installation. The check is part of the UPDATE, so it costs no round trip.
func (t functionTables) SwapOwn(ctx context.Context, old, next pool.Record) (now int64, swapped bool, err error) {
	if next.Token == "" { // a release
		return t.tables.SwapOwn(ctx, old, next)
	}
	return t.swapOwnIf(ctx, old, next, " AND NOT EXISTS (SELECT FROM ("+installedFunctions+") AS installed WHERE worker = ANY (installed.workers))")
}

// functionWorkers returns those of the workers that a function uses or is being installed with.
// A nil list means all.
func (t functionTables) functionWorkers(ctx context.Context, workers []int64) ([]int64, error) {
	var locked, installed []int64
	// These are two statements, so that the second one's snapshot is later than the look at the locks.
	if err := t.database.request(ctx, func(s *session) (err error) {
		locked, err = s.numbers(ctx, fmt.Sprintf("SELECT objid::bigint FROM pg_catalog.pg_locks WHERE locktype = 'advisory' AND classid = %d "+
			"AND objsubid = 2 AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())", workerLockClass))
		if err == nil {
			installed, err = s.numbers(ctx, "SELECT unnest(workers) FROM ("+installedFunctions+") AS installed")
		}
		return err
	}); err != nil {
		return nil, err
	}
	if workers == nil {
		return append(locked, installed...), nil
	}
	return slices.DeleteFunc(slices.Clone(workers), func(worker int64) bool {
		return !slices.Contains(locked, int64(uint32(worker))) && !slices.Contains(installed, worker)
	}), nil
}

// numbers runs a query that selects one integer in each row.
func (s *session) numbers(ctx context.Context, query string) (all []int64, err error) {
	err = s.each(ctx, query, nil, func(rows *sql.Rows) error {
		all = append(all, 0)
		return rows.Scan(&all[len(all)-1])
	})
	return all, err
}
