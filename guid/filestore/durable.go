package filestore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const draftInfix = ".draft"

// writeFile writes content to a synced draft, has install put that at path, and syncs the directory.
func writeFile(path, content string, install func(draft, path string) error) error {
	dir, name := filepath.Split(path)
	draft, err := os.CreateTemp(dir, name+draftInfix)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }() // already gone after a rename
	_, err = draft.WriteString(content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := install(draft.Name(), path); err != nil {
		return err
	}
	return syncDir(dir)
}

// makeDir is os.MkdirAll, except that what it creates survives a power cut.
func makeDir(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return syncDir(parent)
}
