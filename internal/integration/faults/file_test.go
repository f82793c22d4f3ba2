//go:build unix

package faults

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRestartOnAFarEarlierClockTakesAnotherWorkerOrFails(t *testing.T) {
	f, c := newFleet(t), config{Dir: t.TempDir()}
	f.start(c).kill()
	f.refused(c.offset(-time.Hour), "clock is behind by 1h0m")
	c.Last = 1
	for range 8 { // too often to be luck
		h := f.start(c.offset(-time.Hour))
		h.close()
		assert.EqualValues(t, 1, h.worker())
	}
}

func TestLockFileDeletedUnderAHolder(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for seconds")
	}
	f, dir := newFleet(t), t.TempDir()
	blocker := f.start(config{Dir: dir}.only(1)) // so that first takes worker 0
	first := f.start(config{Dir: dir, Last: 1})
	blocker.close()
	first.freeze()
	require.NoError(t, os.Remove(filepath.Join(dir, "0.lock")))
	second := f.spawn(config{Dir: dir})
	require.Eventually(t, func() bool { _, err := os.Stat(filepath.Join(dir, "0.lock")); return err == nil }, patience, ms)
	first.thaw()

	second.awaitLine("ready")
	first.outlast(200 * ms)
	second.progress()
	assert.Equal(t, []int64{1, 0}, []int64{first.worker(), second.worker()})
	first.requireNoFailedCall()
}

func TestDamagedRecordIsNeverAFreshStart(t *testing.T) {
	for name, damage := range map[string]func(own, other string) string{
		"empty":            func(string, string) string { return "" },
		"truncated":        func(own, _ string) string { return own[:len(own)-3] },
		"edited":           func(own, _ string) string { return strings.Replace(own, "mark 1", "mark 0", 1) },
		"another version":  func(own, _ string) string { return strings.Replace(own, "filestore 1", "filestore 2", 1) },
		"another worker's": func(_, other string) string { return other },
	} {
		t.Run(name, func(t *testing.T) {
			f, c := newFleet(t), config{Dir: t.TempDir(), Last: 1}
			for _, h := range []*holder{f.start(c), f.start(c)} {
				h.close()
			}
			path := filepath.Join(c.Dir, "0.mark")
			own, err := os.ReadFile(path)
			require.NoError(t, err)
			other, err := os.ReadFile(filepath.Join(c.Dir, "1.mark"))
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(path, []byte(damage(string(own), string(other))), 0o600))

			assert.EqualValues(t, 1, f.start(c).worker())
			f.refused(c, path+" is damaged")
		})
	}
}

func TestDirectoryThatCannotBeWritten(t *testing.T) {
	f, dir := newFleet(t), t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	require.NoError(t, os.Chmod(dir, 0o555))
	f.refused(config{Dir: dir, Unprivileged: true}, "permission denied")
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestFailedWriteStopsAtTheMarkAndHeals(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for seconds")
	}
	f, c := newFleet(t), config{Dir: t.TempDir()}
	first := f.start(c)
	first.tell("fail writes")
	mark := layout().MinID(time.Now().Add(3*time.Second + 2*ms))
	first.awaitLine("file too large")
	first.awaitLine("lease lost")
	assert.Less(t, first.issued()[len(first.issued())-1], mark)

	first.tell("allow writes")
	first.outlast(0)
	first.tell("fail writes")
	first.kill()
	f.refused(c.offset(-time.Minute), "clock is behind") // so the record is whole, and covers the IDs
}
