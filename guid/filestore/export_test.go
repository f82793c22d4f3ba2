package filestore

import "github.com/snowguid/snowguid/guid"

// Crash does to a lease what the end of its process would.
func Crash(l guid.Lease) error { return l.(*lease).lock.Unlock() }
