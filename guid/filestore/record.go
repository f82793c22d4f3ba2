package filestore

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/snowguid/snowguid/guid"
)

// format is the first line of every record. It carries the version.
const format = "snowguid filestore 1\n"

// prepare creates dir if need be, and makes sure that it serves this format and layout only.
func prepare(dir string, l guid.Layout) error {
	path, want := filepath.Join(dir, "store"), format+"layout "+l.String()+"\n"
	found, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := makeDir(dir); err != nil {
			return err
		}
		// Unlike a rename, a link fails if another process got there first.
		if err := writeFile(path, want, os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		found, err = os.ReadFile(path)
	}
	if err != nil || string(found) == want {
		return err
	}
	if other, ok := strings.CutPrefix(string(found), format+"layout "); ok {
		return fmt.Errorf("%w: %s records %.200q, not %q", guid.ErrInvalidLayout, path, strings.TrimSpace(other), l)
	}
	return fmt.Errorf("%s is damaged or in another format: it does not begin with %q and a layout", path, format)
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
	entries, err := os.ReadDir(r.dir)
	prefix := r.name(".mark" + draftInfix)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(r.dir, entry.Name())))
		}
	}
	return err
}
