package guest

import (
	"bufio"
	"context"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/internal/testserver"
)

const marker = "snowguid_guest=1" // on the guest kernel's command line

// isGuest is the guard on all that changes the machine. The first process of a container is PID 1 too.
func isGuest(pid int, cmdline string) bool {
	return pid == 1 && slices.Contains(strings.Fields(cmdline), marker)
}

func inGuest() bool {
	cmdline, _ := os.ReadFile("/proc/cmdline")
	return isGuest(os.Getpid(), string(cmdline))
}

func TestOnlyTheGuestsInitPassesTheGuard(t *testing.T) {
	assert.True(t, isGuest(1, "quiet "+marker+"\n"))
	assert.False(t, isGuest(2, "quiet "+marker+"\n"))
	assert.False(t, isGuest(1, "quiet no_"+marker+"\n"))
}

func TestMain(m *testing.M) {
	if os.Getpid() == 1 && os.Mkdir("/proc", 0o755) == nil { // only a bare initramfs has none
		_ = syscall.Mount("proc", "/proc", "proc", 0, "") // or else the guard refuses
	}
	m.Run()
}

// mount mounts a file system in the guest, once its device has appeared.
func mount(t *testing.T, device, dir, kind, options string) {
	require.True(t, inGuest())
	require.NoError(t, os.MkdirAll(dir, 0o755))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NoError(c, syscall.Mount(device, dir, kind, 0, options))
	}, time.Minute, 10*time.Millisecond)
}

// mountDisk puts the disk at /tmp, with options under which only a sync makes a write durable.
func mountDisk(t *testing.T) {
	mount(t, "dev", "/dev", "devtmpfs", "")
	mount(t, "/dev/nvme0n1", "/tmp", "ext4", "commit=600,noauto_da_alloc")
}

// stepClock adds exactly d to the guest's wall clock.
func stepClock(t *testing.T, d time.Duration) {
	require.True(t, inGuest(), "only the guest's clock may be set")
	const adjSetOffset = 0x100
	_, err := syscall.Adjtimex(&syscall.Timex{Modes: adjSetOffset, Time: syscall.NsecToTimeval(int64(d.Truncate(time.Microsecond)))})
	require.NoError(t, err)
}

// suspend suspends the guest to RAM, until its hardware clock wakes it after d.
func suspend(t *testing.T, d time.Duration) {
	require.True(t, inGuest(), "only the guest may be suspended")
	require.NoError(t, os.WriteFile("/sys/class/rtc/rtc0/wakealarm", fmt.Appendf(nil, "+%.0f", d.Seconds()), 0))
	require.NoError(t, os.WriteFile("/sys/power/state", []byte("mem"), 0))
}

// A machine is a guest as the host sees it. Its disk lasts from one boot to the next.
type machine struct{ qemu, kernel, dir string }

func newMachine(t *testing.T) machine {
	kernel := os.Getenv("SNOWGUID_GUEST_KERNEL")
	if kernel == "" {
		t.Skip("set SNOWGUID_GUEST_KERNEL to the kernel of linux-image-cloud-amd64; see doc.go")
	}
	require.FileExists(t, kernel)
	m := machine{testserver.Find(t, "install qemu-system-x86", "qemu-system-x86_64"), kernel, t.TempDir()}
	mkfs := testserver.Find(t, "install e2fsprogs", "mkfs.ext4", "/sbin/mkfs.ext4")
	for _, args := range [][]string{{mkfs, "-q", m.path("disk"), "32M"}, {"go", "test", "-c", "-ldflags=-w", "-o", m.path("init")}} {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH=amd64")
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	program, err := os.ReadFile(m.path("init"))
	require.NoError(t, err)
	// The initramfs is a cpio archive of one file. Its header has thirteen numbers, of which the
	// mode, the count of links, the size and the length of the name matter.
	header := fmt.Appendf(nil, "070701%08x%08x%016x%08x%08x%08x%032x%08x%08xinit\x00\x00", 0, 0o100755, 0, 1, 0, len(program), 0, 5, 0)
	require.NoError(t, os.WriteFile(m.path("initramfs"), append(header, program...), 0o600))
	return m
}

func (m machine) path(name string) string { return filepath.Join(m.dir, name) }

// boot runs the test t in the guest, with env ("NAME=value") set, and yields the lines of its console.
// The end of the loop cuts the power: whatever the guest has not written to its disk is lost.
func (m machine) boot(t *testing.T, env string) iter.Seq[string] {
	return func(yield func(string) bool) {
		ctx, cutPower := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cutPower()
		cmd := exec.CommandContext(ctx, m.qemu, "-accel", "tcg", "-m", "256", "-nodefaults", "-nic", "none", "-display", "none",
			"-serial", "stdio", "-no-reboot", "-kernel", m.kernel, "-initrd", m.path("initramfs"),
			"-drive", "if=none,id=disk,format=raw,cache=unsafe,file="+m.path("disk"), "-device", "nvme,drive=disk,serial=1",
			"-append", fmt.Sprintf("console=ttyS0 quiet panic=-1 %s %s -- -test.v -test.run=^%s$", marker, env, t.Name()))
		cmd.Stderr, cmd.SysProcAttr = t.Output(), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		console, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		defer func() { cutPower(); _ = cmd.Wait() }()
		for lines := bufio.NewScanner(console); lines.Scan() && lines.Text() != "FAIL"; {
			if !yield(lines.Text()) {
				return
			}
		}
		require.Fail(t, "the guest failed, or stopped early")
	}
}

// runInGuest runs test in a new guest. It must be all that a top-level test does.
func runInGuest(t *testing.T, test func()) {
	if inGuest() {
		mountDisk(t)
		test()
		return
	}
	for line := range newMachine(t).boot(t, "") {
		if strings.HasPrefix(line, "--- PASS: "+t.Name()+" ") {
			return
		}
		_, _ = fmt.Fprintln(t.Output(), "|", line)
	}
}
