//go:build !purego

package host

func steadyCounter(sources clockSources) func() uint64 {
	const highestLeaf, powerLeaf, invariant = 0x8000_0000, 0x8000_0007, 1 << 8
	highest, _ := cpuid(highestLeaf)
	_, power := cpuid(powerLeaf)
	if highest < powerLeaf || power&invariant == 0 || !sources.trustTSC() {
		return nil
	}
	return rdtsc
}

func rdtsc() uint64

func cpuid(leaf uint32) (eax, edx uint32)
