//go:build !purego

package host

// The architecture fixes this counter's rate, but it may be as low as 24 MHz or less, and on
// processors with a faulty counter the kernel traps each read. So it is measured first. The rate is
// measured too, because CNTFRQ_EL0 holds only what the firmware wrote there, which can be wrong.
func steadyCounter(sources clockSources) func() uint64 {
	if !sources.trustCNTVCT() {
		return nil
	}
	scale := measure(cntvct).scale()
	if scale == 0 {
		return nil
	}
	return func() uint64 { return cntvct() * scale } // an overflow leaves differences right
}

func cntvct() uint64
