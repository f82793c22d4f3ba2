//go:build unix

package main

import (
	"math"
	"syscall"
)

// descriptorLimit returns how many files the process may have open. Go has raised that as far as it can.
func descriptorLimit() uint64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxUint64
	}
	return uint64(limit.Cur) //nolint:unconvert // it is signed on FreeBSD
}
