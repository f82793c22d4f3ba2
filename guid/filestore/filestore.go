// Package filestore keeps worker numbers and time reservations in a directory, for the processes of
// one host. Use it with [guid.Acquire].
//
// A worker is owned through an OS file lock, so a crash frees it at once, and its mark is synced to
// disk before it is used. IDs stay unique as long as the directory is not deleted, cloned or
// restored from a backup, and no other authority assigns the same worker numbers.
package filestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/snowguid/snowguid/guid"
)

// Store is a [guid.Store] in a directory. It reserves 3 seconds ahead.
type Store struct {
	dir         string
	first, last int64
}

// New returns a store that assigns the workers firstWorker to lastWorker, inclusive. A directory
// knows only its own host, so give each host a range of its own. The first claim creates dir.
func New(dir string, firstWorker, lastWorker int64) (*Store, error) {
	if dir == "" {
		return nil, errors.New("filestore: the directory name is empty")
	}
	if firstWorker < 0 || firstWorker > lastWorker {
		return nil, fmt.Errorf("filestore: %w: %d..%d is not a range", guid.ErrInvalidWorker, firstWorker, lastWorker)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("filestore: %w", err)
	}
	return &Store{dir, firstWorker, lastWorker}, nil
}

// Claim implements [guid.Store].
func (s *Store) Claim(ctx context.Context, l guid.Layout, now time.Time) (guid.Lease, error) {
	held, err := s.claim(ctx, l, now)
	if err != nil {
		return nil, fmt.Errorf("filestore: %w", err)
	}
	return held, nil
}

func (s *Store) claim(ctx context.Context, l guid.Layout, now time.Time) (*lease, error) {
	if err := l.CheckWorkers(s.first, s.last); err != nil {
		return nil, err
	}
	if err := prepare(s.dir, l); err != nil {
		return nil, err
	}
	// Marks are read without their locks, only to choose. Locking a worker just to look at it
	// would make the pool seem full to another process.
	type candidate struct {
		record
		mark time.Time
	}
	var later []candidate
	var damage error // of the last worker that could not be used
	try := func(r record) *lease {
		held, err := tryLease(r)
		damage = cmp.Or(err, damage)
		return held
	}
	layout := l.String()
	for worker := s.first; worker <= s.last; worker++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		r := record{s.dir, worker, layout}
		if mark, err := r.read(); err != nil {
			damage = err
		} else if mark.After(now) {
			later = append(later, candidate{r, mark})
		} else if held := try(r); held != nil {
			return held, nil
		}
	}
	slices.SortFunc(later, func(a, b candidate) int { return a.mark.Compare(b.mark) })
	for _, c := range later {
		if held := try(c.record); held != nil {
			return held, nil
		}
	}
	return nil, errors.Join(fmt.Errorf("%w among %d..%d in %s", guid.ErrNoWorker, s.first, s.last, s.dir), damage)
}
