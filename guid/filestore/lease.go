package filestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/pool"
)

type lease struct {
	record
	lock        *flock.Flock // on a file that this package never renames or deletes
	window      time.Duration
	floor, mark time.Time
}

// lock takes a worker's lock. It returns nil, nil if another lease has it.
func lock(ctx context.Context, r record) (*lease, error) {
	l := &lease{record: r, lock: flock.New(r.path(".lock"))}
	for looks := 0; ; looks++ {
		locked, err := l.lock.TryLock()
		if err != nil {
			return nil, err
		} else if locked {
			break
		}
		if held, err := r.held(); held || looks == 200 || err != nil || ctx.Err() != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
		time.Sleep(rand.N(time.Millisecond)) // somebody was only looking
	}
	// If a cleaner deleted the lock file, the last holder may be alive and about to rename a draft
	// over the mark. Once its drafts are gone it cannot, so the mark read next is its last.
	if err := r.removeDrafts(); err != nil {
		return nil, errors.Join(err, l.unlock(false))
	}
	return l, nil
}

// tryLease returns nil, nil if another lease holds the worker, or it has just been reserved.
func tryLease(ctx context.Context, r record, window time.Duration) (*lease, error) {
	l, err := lock(ctx, r)
	if l == nil {
		return nil, err
	}
	if l.floor, err = r.read(); err != nil || l.floor.UnixMilli() == pool.Forever {
		return nil, errors.Join(err, l.unlock(false))
	}
	l.mark, l.window = l.floor, window
	_ = os.WriteFile(r.path(".holder"), []byte(pool.Holder()), 0o600) // only for an operator's eyes
	return l, nil
}

// unlock gives up the lock, and first, if the worker is now free, the name of its holder.
func (l *lease) unlock(free bool) error {
	if free && l.checkOwner() == nil {
		_ = os.Remove(l.path(".holder"))
	}
	return l.lock.Unlock()
}

func (l *lease) Info() (int64, time.Time, time.Duration) { return l.worker, l.floor, l.window }

func (l *lease) Extend(_ context.Context, mark time.Time) error {
	if !mark.After(l.mark) {
		return wrap(l.checkOwner())
	}
	return wrap(l.setMark(mark))
}

func (l *lease) Release(_ context.Context, last time.Time) (err error) {
	if last.Before(l.floor) {
		last = l.floor
	}
	if last.Before(l.mark) {
		if err = l.setMark(last); errors.Is(err, guid.ErrLeaseLost) {
			err = nil
		}
	}
	return wrap(errors.Join(err, l.unlock(true)))
}

func (l *lease) setMark(mark time.Time) error {
	err := writeFile(l.path(".mark"), l.encode(mark), func(draft, path string) error {
		if err := l.checkOwner(); err != nil {
			return err
		}
		return rename(draft, path)
	})
	if lost := l.checkOwner(); lost != nil {
		return lost
	}
	if err == nil {
		l.mark = mark
	}
	return err
}

// checkOwner makes sure that the file we have locked is still the one that others would lock.
func (l *lease) checkOwner() error {
	ours, err := l.lock.Stat()
	named, namedErr := os.Stat(l.lock.Path())
	if err = errors.Join(err, namedErr); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !l.lock.Locked() || !os.SameFile(ours, named) {
		return fmt.Errorf("%w: %s was deleted, replaced or released", guid.ErrLeaseLost, l.lock.Path())
	}
	return nil
}
