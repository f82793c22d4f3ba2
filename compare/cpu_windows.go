package compare

import (
	"syscall"
	"time"
)

// cpuTime counts from an arbitrary zero.
func cpuTime() (time.Duration, error) {
	self, err := syscall.GetCurrentProcess()
	if err != nil {
		return 0, err
	}
	var usage syscall.Rusage
	err = syscall.GetProcessTimes(self, &usage.CreationTime, &usage.ExitTime, &usage.KernelTime, &usage.UserTime)
	return time.Duration(usage.KernelTime.Nanoseconds() + usage.UserTime.Nanoseconds()), err
}
