package filestore

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// rename writes through to the disk, in place of syncDir. Windows refuses to replace a file while
// another process is reading it, as claims and virus scanners do, so it tries for half a second.
func rename(from, to string) error {
	source, err := windows.UTF16PtrFromString(from)
	target, targetErr := windows.UTF16PtrFromString(to)
	if err := errors.Join(err, targetErr); err != nil {
		return err
	}
	for pause := time.Millisecond; ; pause *= 2 {
		err = windows.MoveFileEx(source, target, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
		if err == nil {
			return nil
		}
		inUse := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
		if !inUse || pause > 300*time.Millisecond {
			return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
		}
		time.Sleep(pause)
	}
}

// syncDir does nothing, because Windows cannot sync a directory.
func syncDir(string) error { return nil }
