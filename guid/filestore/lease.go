package filestore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/snowguid/snowguid/guid"
)

const window = 3 * time.Second

type lease struct {
	record
	lock        *flock.Flock // on a file that this package never renames or deletes
	floor, mark time.Time
}

// tryLease returns nil, nil if another lease holds the worker.
func tryLease(r record) (*lease, error) {
	l := &lease{record: r, lock: flock.New(r.path(".lock"))}
	if locked, err := l.lock.TryLock(); err != nil || !locked {
		return nil, err
	}
	// If a cleaner deleted the lock file, the last holder may be alive and about to rename a draft
	// over the mark. Once its drafts are gone it cannot, so the mark read next is its last.
	err := r.removeDrafts()
	if err == nil {
		l.floor, err = r.read()
	}
	if err != nil {
		return nil, errors.Join(err, l.lock.Unlock())
	}
	l.mark = l.floor
	return l, nil
}

func (l *lease) Info() (int64, time.Time, time.Duration) { return l.worker, l.floor, window }

func (l *lease) Extend(_ context.Context, mark time.Time) error {
	if !mark.After(l.mark) {
		return l.checkOwner()
	}
	return l.setMark(mark)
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
	return errors.Join(err, l.lock.Unlock())
}

func (l *lease) setMark(mark time.Time) error {
	err := writeFile(l.path(".mark"), l.encode(mark), func(draft, path string) error {
		if err := l.checkOwner(); err != nil {
			return err
		}
		return os.Rename(draft, path)
	})
	if lost := l.checkOwner(); lost != nil {
		return lost
	}
	if err != nil {
		return fmt.Errorf("filestore: %w", err)
	}
	l.mark = mark
	return nil
}

// checkOwner makes sure that the file we have locked is still the one that others would lock.
func (l *lease) checkOwner() error {
	ours, err := l.lock.Stat()
	named, namedErr := os.Stat(l.lock.Path())
	if err = errors.Join(err, namedErr); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("filestore: %w", err)
	}
	if !l.lock.Locked() || !os.SameFile(ours, named) {
		return fmt.Errorf("filestore: %w: %s was deleted, replaced or released", guid.ErrLeaseLost, l.lock.Path())
	}
	return nil
}
