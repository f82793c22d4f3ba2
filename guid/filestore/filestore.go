// Package filestore is a [guid.Store] in a directory, for the processes of one host. Use it with
// [guid.Acquire].
//
// A process holds its worker by an OS file lock, so a crash frees the worker at once. Each lease is
// synced to disk before it is used. IDs stay unique as long as the directory is not deleted, copied or
// restored from a backup, and nothing else assigns the same worker numbers.
package filestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/pool"
)

// Store is a [guid.ManagedStore] in a directory.
type Store struct {
	dir         string
	first, last int64
	window      time.Duration
}

// Option changes a setting of [New].
type Option func(*Store)

// WithWindow sets how long a lease lasts. A write to the disk may take two thirds of that before calls
// wait for it. After a crash, the worker's next user may have to wait for all of it.
// The default is 3s.
func WithWindow(d time.Duration) Option { return func(s *Store) { s.window = d } }

// New returns a store that assigns the workers firstWorker to lastWorker, inclusive. A directory
// knows only its own host, so give each host a range of its own. The first claim creates dir.
func New(dir string, firstWorker, lastWorker int64, opts ...Option) (*Store, error) {
	s := &Store{first: firstWorker, last: lastWorker, window: 3 * time.Second}
	for _, opt := range opts {
		if opt == nil {
			return nil, errors.New("filestore: an option is nil")
		}
		opt(s)
	}
	switch {
	case dir == "":
		return nil, errors.New("filestore: the directory name is empty")
	case firstWorker < 0 || firstWorker > lastWorker:
		return nil, fmt.Errorf("filestore: %w: %d..%d is not a range", guid.ErrInvalidWorker, firstWorker, lastWorker)
	case s.window <= 0 || s.window%time.Millisecond != 0:
		return nil, fmt.Errorf("filestore: window %v must be positive, in whole milliseconds", s.window)
	}
	var err error
	if s.dir, err = filepath.Abs(dir); err != nil {
		return nil, wrap(err)
	}
	return s, nil
}

func wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("filestore: %w", err)
}

// Claim implements [guid.Store].
func (s *Store) Claim(ctx context.Context, l guid.Layout, now time.Time) (guid.Lease, error) {
	if err := cmp.Or(l.CheckWorkers(s.first, s.last), ctx.Err()); err != nil {
		return nil, wrap(err)
	}
	layout := l.String()
	if err := prepare(s.dir, layout); err != nil {
		return nil, wrap(err)
	}
	var err, damage error // the latter of the last worker that could not be used
	// Marks are read without their locks, only to choose.
	read := func(workers []int64) (pool.View, bool) {
		if err = ctx.Err(); err == nil && workers == nil {
			workers, err = workersWith(s.dir, ".mark", ".lock") // a worker is locked before it has a mark
		}
		v := pool.View{NoFailover: true, Records: map[int64]pool.Record{}}
		for _, worker := range workers {
			if worker < s.first || worker > s.last {
				continue
			}
			mark, err := record{s.dir, worker, layout}.read()
			damage = cmp.Or(err, damage)
			v.Records[worker] = pool.Record{Exists: !mark.IsZero(), Damaged: err != nil, Mark: mark.UnixMilli()}
		}
		return v, err == nil
	}
	for candidate := range (pool.Search{First: s.first, Last: s.last, Now: now.UnixMilli()}).Candidates(read) {
		held, err := tryLease(ctx, record{s.dir, candidate.Worker, layout}, s.window)
		if held != nil {
			return held, nil
		}
		damage = cmp.Or(err, damage)
	}
	if err == nil {
		err = errors.Join(fmt.Errorf("%w among %d..%d in %s", guid.ErrNoWorker, s.first, s.last, s.dir), damage)
	}
	return nil, wrap(err)
}

// Workers implements [guid.ManagedStore].
func (s *Store) Workers(ctx context.Context) ([]guid.WorkerInfo, error) {
	layout, err := readLayout(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, wrap(err)
	}
	used, err := workersWith(s.dir, ".mark")
	workers := make([]guid.WorkerInfo, len(used))
	for i := 0; i < len(used) && err == nil; i++ {
		r := record{s.dir, used[i], layout}
		held, lockErr := r.held()
		workers[i], err = r.describe(held), cmp.Or(lockErr, ctx.Err())
	}
	if err != nil {
		return nil, wrap(err)
	}
	return workers, nil
}

// Reset implements [guid.ManagedStore].
func (s *Store) Reset(ctx context.Context, worker int64, force bool) error {
	layout, err := readLayout(s.dir)
	if err != nil {
		return wrap(err)
	}
	r, now := record{s.dir, worker, layout}, time.Now().Truncate(time.Millisecond)
	held, err := r.held()
	if _, refusal := pool.ResetMark(r.describe(held), now, force); refusal != nil || err != nil {
		return wrap(cmp.Or(err, refusal)) // before a lock file is made
	}
	l, err := lock(ctx, r)
	if err != nil {
		return wrap(err)
	}
	mark, err := pool.ResetMark(r.describe(l == nil), now, force)
	if l == nil {
		return wrap(cmp.Or(err, guid.ErrWorkerHeld)) // a reserved worker's lock is held only for a moment
	}
	if err == nil {
		err = l.setMark(mark)
	}
	return wrap(errors.Join(err, l.unlock(err == nil)))
}

// Reserve implements [guid.ManagedStore].
func (s *Store) Reserve(ctx context.Context, l guid.Layout, worker int64, purpose string) error {
	if err := cmp.Or(pool.CheckReservation(l, worker, purpose), ctx.Err()); err != nil {
		return wrap(err)
	}
	r := record{s.dir, worker, l.String()}
	if err := prepare(s.dir, r.layout); err != nil {
		return wrap(err)
	}
	locked, err := lock(ctx, r)
	if err != nil {
		return wrap(err)
	}
	err = pool.CheckReservable(r.describe(locked == nil), time.Now(), purpose)
	if locked == nil {
		return wrap(err)
	}
	if err == nil {
		err = writeFile(r.path(".holder"), purpose, rename)
	}
	if err == nil {
		err = locked.setMark(time.UnixMilli(pool.Forever))
	}
	return wrap(errors.Join(err, locked.unlock(false)))
}
