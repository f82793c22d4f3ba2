//go:build purego || !linux || !(amd64 || arm64)

package host

// CycleCounter returns nil: this build has no counter that is known to run steadily.
func CycleCounter() func() uint64 { return nil }
