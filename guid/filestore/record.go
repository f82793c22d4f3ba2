package filestore

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/pool"
)

// format is the first line of every record. It carries the version.
const format = "snowguid filestore 1\n"

// prepare creates dir if need be, and makes sure that it serves this format and layout only.
func prepare(dir, layout string) error {
	path := filepath.Join(dir, "store")
	found, err := readLayout(dir)
	if errors.Is(err, fs.ErrNotExist) {
		if err := makeDir(dir); err != nil {
			return err
		}
		// Unlike a rename, a link fails if another process got there first.
		if err := writeFile(path, format+"layout "+layout+"\n", os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		found, err = readLayout(dir)
	}
	if err == nil && found != layout {
		return fmt.Errorf("%w: %s records %.200q, not %q", guid.ErrInvalidLayout, path, found, layout)
	}
	return err
}

func readLayout(dir string) (string, error) {
	path := filepath.Join(dir, "store")
	found, err := os.ReadFile(path)
	layout, ok := strings.CutPrefix(string(found), format+"layout ")
	if err == nil && !ok {
		err = fmt.Errorf("%s is damaged or in another format: it does not begin with %q and a layout", path, format)
	}
	return strings.TrimSuffix(layout, "\n"), err
}

// names lists dir. Unlike os.ReadDir it does not sort, which every claim would pay for.
func names(dir string) ([]string, error) {
	d, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	all, err := d.Readdirnames(0)
	return all, errors.Join(err, d.Close())
}

// workersWith returns, in order, the workers that have a file with one of the suffixes.
func workersWith(dir string, suffixes ...string) (workers []int64, err error) {
	all, err := names(dir)
	for _, name := range all {
		suffix := filepath.Ext(name)
		if worker, err := strconv.ParseUint(strings.TrimSuffix(name, suffix), 10, 63); err == nil && slices.Contains(suffixes, suffix) {
			workers = append(workers, int64(worker))
		}
	}
	slices.Sort(workers)
	return slices.Compact(workers), err
}

// A record is the place of one worker's mark.
type record struct {
	dir    string
	worker int64
	layout string
}

func (r record) name(suffix string) string { return strconv.FormatInt(r.worker, 10) + suffix }
func (r record) path(suffix string) string { return filepath.Join(r.dir, r.name(suffix)) }

func (r record) encode(mark time.Time) string {
	body := fmt.Sprintf(format+"mark %d\nworker %d\nlayout %s\n", mark.UnixMilli(), r.worker, r.layout)
	return fmt.Sprintf("%scrc32 %08x\n", body, crc32.ChecksumIEEE([]byte(body)))
}

// read returns the mark, or the zero time if the worker has never been used.
func (r record) read() (time.Time, error) {
	found, err := os.ReadFile(r.path(".mark"))
	if errors.Is(err, fs.ErrNotExist) {
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, err
	}
	var ms int64
	if _, err := fmt.Sscanf(string(found), format+"mark %d\n", &ms); err != nil || string(found) != r.encode(time.UnixMilli(ms)) {
		return time.Time{}, fmt.Errorf("%s is damaged, or is for another worker, layout or format", r.path(".mark"))
	}
	return time.UnixMilli(ms), nil
}

// removeDrafts removes the worker's unfinished writes.
func (r record) removeDrafts() error {
	all, err := names(r.dir)
	prefix := r.name(".mark" + draftInfix)
	for _, name := range all {
		if strings.HasPrefix(name, prefix) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(r.dir, name)))
		}
	}
	return err
}

// held reports whether a lease has the worker. It takes a shared lock for a moment, which no lease
// does, so that a claim can tell a look from a holder.
func (r record) held() (bool, error) {
	look := flock.New(r.path(".lock"), flock.SetFlag(os.O_RDONLY))
	free, err := look.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free, errors.Join(err, look.Unlock())
}

func (r record) describe(held bool) guid.WorkerInfo {
	holder, _ := os.ReadFile(r.path(".holder"))
	mark, err := r.read()
	info := guid.WorkerInfo{Worker: r.worker, State: guid.WorkerFree, Holder: string(holder), Mark: mark.UTC()}
	switch {
	case mark.UnixMilli() == pool.Forever:
		info.State, info.Mark = guid.WorkerReserved, time.Time{}
	case held:
		info.State = guid.WorkerHeld
	case err != nil:
		info.State = guid.WorkerDamaged
	case info.Holder != "":
		info.State = guid.WorkerExpired
	}
	return info
}
