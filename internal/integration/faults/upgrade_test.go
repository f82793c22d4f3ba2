//go:build unix

package faults

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/internal/redistest"
)

// formerRelease is the commit whose processes must be able to share a store with this one's.
const formerRelease = "4a0d8cb"

// buildFormerRelease returns that release's build of these tests, to run as a child.
func buildFormerRelease(t *testing.T) string {
	const root = "../../.."
	if err := exec.Command("git", "-C", root, "cat-file", "-e", formerRelease+"^{commit}").Run(); err != nil {
		t.Skipf("needs git and the commit %s: %v", formerRelease, err)
	}
	dir := t.TempDir()
	archive, program := filepath.Join(dir, "source.tar"), filepath.Join(dir, "former.test")
	for _, args := range [][]string{
		{"git", "-C", root, "archive", "-o", archive, formerRelease},
		{"tar", "-C", dir, "-xf", archive},
		{"go", "-C", dir, "test", "-c", "-trimpath", "-o", program, "./internal/faults"}, // -trimpath lets the build cache work
	} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env = append(os.Environ(), "GOWORK=off")
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	return program
}

func TestRollingUpgrade(t *testing.T) {
	t.Parallel()
	former := buildFormerRelease(t)
	releases := func(c config) [2]config {
		both := [2]config{c, c}
		both[0].Program = former
		return both
	}
	for name, lose := range map[string]func(*redistest.Server){
		"flush":                   func(s *redistest.Server) { s.Do("flushall") },
		"empty restart":           func(s *redistest.Server) { s.Kill(); s.Run() },
		"restart from a snapshot": func(s *redistest.Server) { s.Do("save"); s.Kill(); s.Run() },
	} {
		t.Run(name, func(t *testing.T) {
			f, s := newFleet(t), redistest.Start(t, "")
			f.shareAHash(s, releases(onRedis(s, 3)), lose)
		})
	}
	t.Run("directory", func(t *testing.T) { newFleet(t).shareADirectory(releases(config{Dir: t.TempDir(), Last: 1})) })
}

// shareAHash has each release in turn be first to notice a loss. Then newcomers of both fill the pool.
func (f *fleet) shareAHash(s *redistest.Server, releases [2]config, lose func(*redistest.Server)) {
	field := func(name string) string { return s.Client.HGet(f.t.Context(), "snowguid:faults", name).Val() }
	live := [2]*holder{f.start(releases[0].offset(200 * ms)), f.start(releases[1].offset(200 * ms))}
	for _, first := range []int{1, 0} {
		second, before := 1-first, field("fence")
		live[second].pause()
		lose(s)
		early := f.spawn(releases[first].offset(-100 * ms))
		require.Eventually(f.t, func() bool { return field("fence") > before }, patience, 2*ms)
		require.Equal(f.t, first == 1, field("half") != "", "only this release writes a half")
		live[second].resume()

		late := f.start(releases[second].offset(200 * ms))
		for _, h := range []*holder{early, live[0], live[1]} {
			h.outlast(0)
		}
		early.kill()
		late.close()
		f.start(releases[first].offset(-100 * ms)).close() // on the worker that the other release gave back
	}
}

// shareADirectory leaves one worker with each release, and has the other take it over on an earlier clock.
func (f *fleet) shareADirectory(releases [2]config) {
	live := [2]*holder{f.start(releases[0].offset(400 * ms)), f.start(releases[1].offset(400 * ms))}
	for _, c := range releases {
		f.refused(c, "no free worker")
	}
	for i, previous := range live {
		previous.close()
		heir := f.start(releases[1-i])
		heir.requireAfter(previous)
		heir.kill()
		f.start(releases[i].offset(-400 * ms)).requireAfter(heir)
	}
}
