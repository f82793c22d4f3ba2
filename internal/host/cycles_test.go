package host

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCounterIsTrustedOnlyWhereTheKernelTrustsIt(t *testing.T) {
	for _, c := range []struct {
		sources     clockSources
		tsc, cntvct bool
	}{
		{clockSources{"tsc\n", "tsc hpet acpi_pm \n"}, true, false},
		{clockSources{"kvm-clock\n", "kvm-clock tsc acpi_pm \n"}, true, false},
		{clockSources{"kvm-clock\n", "kvm-clock acpi_pm \n"}, false, false},
		{clockSources{"kvm-clock\n", "kvm-clock tsc-early \n"}, false, false},
		{clockSources{"kvm-clock\n", ""}, false, false},
		{clockSources{"hpet\n", "tsc hpet \n"}, false, false},
		{clockSources{"xen\n", "xen tsc \n"}, false, false},
		{clockSources{"arch_sys_counter\n", "arch_sys_counter \n"}, false, true},
		{clockSources{"mct-frc\n", "mct-frc arch_sys_counter \n"}, false, false},
		{clockSources{}, false, false},
	} {
		assert.Equal(t, c.tsc, c.sources.trustTSC(), "%q", c.sources)
		assert.Equal(t, c.cntvct, c.sources.trustCNTVCT(), "%q", c.sources)
	}
}

func TestOnlyACheapAndFineCounterGetsAScale(t *testing.T) {
	const us = time.Microsecond
	for name, c := range map[string]struct {
		measurement
		want uint64
	}{
		"24 MHz":                    {measurement{10 * us, 40 * us, 240, 240}, 84},
		"1 GHz, in steps of 20 ns":  {measurement{10 * us, 40 * us, 10_000, 500}, 2},
		"3 GHz":                     {measurement{10 * us, 40 * us, 30_000, 1000}, 1},
		"steps of 2 µs":             {measurement{10 * us, 40 * us, 6, 6}, 3334},
		"1 GHz, in steps of 2.5 µs": {measurement{10 * us, 40 * us, 12_500, 5}, 0},
		"one step, of any length":   {measurement{2 * us, 40 * us, 1, 1}, 0},
		"stopped":                   {measurement{10 * us, 40 * us, 0, 0}, 0},
		"moved back":                {measurement{10 * us, 40 * us, 1<<64 - 9, 240}, 0},
		"trapped":                   {measurement{300 * us, 40 * us, 7200, 1000}, 0},
		"hardly cheaper":            {measurement{35 * us, 40 * us, 840, 840}, 0},
	} {
		assert.Equal(t, c.want, c.scale(), name)
	}
}

func TestMeasureCountsCyclesAndSteps(t *testing.T) {
	var reads uint64
	m := measure(func() uint64 { reads++; return reads / 10 * 7 })
	assert.Equal(t, 100, m.steps)
	assert.Equal(t, uint64(700), m.cycles)
}

func TestCounterIsRefusedIfTheClockStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads uint64
		assert.Zero(t, measure(func() uint64 { reads++; return reads }).scale())
	})
}

// The generator's bound on a span assumes a counter of at least 1 GHz.
//
// Under qemu-aarch64, pass -L with the path of testdata/arm64, or the host's clock source shows
// through and no test reaches the assembly. SNOWGUID_NEED_COUNTER turns that skip into a failure.
func TestCycleCounterRunsAtAGigahertzWhileTheThreadSleeps(t *testing.T) {
	cycles := CycleCounter()
	if cycles == nil && os.Getenv("SNOWGUID_NEED_COUNTER") == "" {
		t.Skip("this build or host has no steady counter")
	}
	require.NotNil(t, cycles)
	before := cycles()
	time.Sleep(10 * time.Millisecond)
	assert.Greater(t, int64(cycles()-before), int64(9_000_000))
}
