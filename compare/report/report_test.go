package main

import (
	"encoding/json"
	"encoding/xml"
	"io"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/compare"
)

func measure(t *testing.T, p plan, progress io.Writer) *report {
	if testing.Short() {
		t.Skip("it measures for a few seconds")
	}
	r, err := measureOpening(p)
	require.NoError(t, err)
	require.NoError(t, r.measureRest(p, progress))
	return r
}

func TestReportOpensWithUUIDsBeforeItMeasuresTheRest(t *testing.T) {
	if testing.Short() {
		t.Skip("it measures for a few seconds")
	}
	var out strings.Builder
	require.NoError(t, run(plan{length: time.Millisecond / 4, sleeps: 1, headlineOnly: true}, formats["markdown"], "", &out, &out))
	opening, rest, _ := strings.Cut(out.String(), "measuring the other schemes")
	assert.Regexp(t, `\| snowguid \| \d{19} \| 8 \| 19 \| yes \|`, opening)
	assert.Regexp(t, `\| stdlib uuid v4 \| [-0-9a-f]{14}4[-0-9a-f]{21} \| 16 \| 36 \| no \|`, opening)
	assert.Regexp(t, `\| gouuid v5 \| [-0-9a-f]{14}5[-0-9a-f]{21} \| 16 \| 36 \| no \|`, opening)
	assert.Contains(t, opening, "244 ns")
	assert.Contains(t, rest, "| 1500 |")
}

func TestBurstsAreRecordedPerIDForTheirSchemeAndSize(t *testing.T) {
	b := newBursts(2, []int{1, 10})
	b.record([]float64{60, 40, 200, 400})
	assert.Equal(t, [][]float64{{60}, {40}, {20}, {40}}, [][]float64{b.timings[0][0].wall, b.timings[1][0].wall, b.timings[0][1].wall, b.timings[1][1].wall})
}

func TestEveryFormatShowsEveryScheme(t *testing.T) {
	var progress strings.Builder
	r := measure(t, plan{length: time.Millisecond / 4, sleeps: 1}, &progress)
	assert.Contains(t, progress.String(), "round 9 of 9")

	outputs := map[string]string{"svg": string(chart(r))}
	for name, f := range formats {
		var out strings.Builder
		require.NoError(t, f.opening(&out, r))
		require.NoError(t, f.rest(&out, r))
		outputs[name] = out.String()
	}
	schemes, err := compare.Schemes()
	require.NoError(t, err)
	for name, out := range outputs {
		assert.Contains(t, out, r.Machine, name)
		assert.Contains(t, out, r.Build, name)
		assert.NotContains(t, out, "NaN", name)
		for _, s := range schemes {
			assert.Contains(t, out, s.Name, name)
		}
	}
	assert.True(t, json.Valid([]byte(outputs["json"])))
	require.NoError(t, xml.Unmarshal([]byte(outputs["svg"]), new(struct{})))
	assert.Contains(t, outputs["markdown"], "[2] gouuid's variant bits")

	_, sleeps, _ := strings.Cut(outputs["markdown"], "### "+sleepTitle)
	sleeps, _, _ = strings.Cut(sleeps, "###")
	for _, s := range r.Speeds {
		assert.Contains(t, sleeps, "| "+s.Scheme+" | "+figure(s.AfterSleep.WallNS)+" ±")
		for _, times := range [][]float64{s.Alone.wall, s.Crowd.wall, s.AfterSleep.wall} {
			assert.Len(t, times, rounds, s.Scheme)
		}
	}
	ours, theirs := r.Speeds.named(compare.NextIDStandard), r.Speeds.named(compare.BwmarrinStandard)
	assert.Equal(t, divide(ours.AfterSleep.wall, theirs.AfterSleep.wall), ours.SleepRatio)
	assert.Equal(t, ours.SleepRatio, r.Headline[len(r.Headline)-1].Slowdown)
	assert.Equal(t, r.headlineTable(), r.tables()[1])
}

func TestHeadlineCanBeMeasuredAlone(t *testing.T) {
	p := plan{length: time.Millisecond / 4, sleeps: 1, headlineOnly: true}
	r := measure(t, p, io.Discard)
	require.Len(t, r.tables(), 2)
	assert.Len(t, r.Headline, 9)
	assert.Empty(t, r.Forms)
	require.ErrorContains(t, run(p, format{}, filepath.Join(t.TempDir(), "chart.svg"), nil, nil), "leave out -headline")
}

func TestCellGivesMediansAndSpread(t *testing.T) {
	var c cell
	for _, cost := range []compare.Cost{{WallNS: 40, CPUNS: 1, Allocs: 2}, {WallNS: 10, CPUNS: 3}, {WallNS: 20, CPUNS: 9, Allocs: 2}} {
		c.add(cost)
	}
	assert.Equal(t, []string{"20.0 ±75%", "3.0", "2.0"}, []string{c.time(), figure(c.CPUNS), figure(c.Allocs)})
}

func TestRatioSaysWhenItCannotBeTrusted(t *testing.T) {
	steady := []float64{10, 10, 10, 10, 10}
	for name, c := range map[string]struct {
		times, base []float64
		want        string
	}{
		"within the tolerance":   {[]float64{22.8, 20, 17.2, 22.8, 17.2}, steady, "2.00x"},
		"one stray at each end":  {[]float64{20, 90, 20, 2, 20}, steady, "2.00x"},
		"a slow spell on both":   {[]float64{20, 20, 40, 60, 80}, []float64{10, 10, 20, 30, 40}, "2.00x"},
		"two high rounds":        {[]float64{90, 20, 23.2, 20, 20}, steady, "2.00x (noisy: 2.00-2.32)"},
		"two low rounds":         {[]float64{20, 16.8, 20, 2, 20}, steady, "2.00x (noisy: 1.68-2.00)"},
		"a round with no time":   {[]float64{20, 20, -1, 20, 20}, steady, "too short to time"},
		"a base that shows none": {steady, []float64{10, 0, 10, 10, 10}, "too short to time"},
	} {
		assert.Equal(t, c.want, divide(c.times, c.base).String(), name)
	}
}

func TestHeadlineSetsEachSchemeAgainstItsPeer(t *testing.T) {
	var r report
	require.NoError(t, r.addRows(0))
	for scheme, ns := range map[string]struct{ alone, crowd float64 }{
		compare.NextIDWide: {10, 20}, compare.NextWide: {16, 25}, compare.FillWide: {1, 2}, compare.BwmarrinWide: {40, 100},
		compare.NextIDStandard: {250, 300}, compare.BwmarrinStandard: {500, 900},
		compare.FirstOfTick: {180, 1}, compare.GouuidV4: {120, 1},
	} {
		for row := r.Speeds.named(scheme); len(row.Alone.wall) < rounds; {
			row.Alone.add(compare.Cost{WallNS: ns.alone, CPUNS: ns.alone / 10})
			row.Crowd.add(compare.Cost{WallNS: ns.crowd, CPUNS: ns.crowd / 10})
		}
	}
	for _, c := range r.Speeds.contests() {
		r.Headline = append(r.Headline, c.result())
	}
	assert.Equal(t, [][]string{
		{"Wide, one goroutine, NextID", "bwmarrin", "10.0", "40.0", "4.00x faster"},
		{"Wide, one goroutine, Next", "bwmarrin", "16.0", "40.0", "2.50x faster"},
		{"Wide, 64 goroutines, NextID", "bwmarrin", "20.0", "100", "5.00x faster"},
		{"Wide, 64 goroutines, Next", "bwmarrin", "25.0", "100", "4.00x faster"},
		{"CPU per ID, saturated, one goroutine", "bwmarrin", "25.0 (97.7%)", "50.0 (48.8%)", "2.00x less"},
		{"CPU per ID, saturated, 64 goroutines", "bwmarrin", "30.0 (81.4%)", "90.0 (27.1%)", "3.00x less"},
		{"Wide, Fill of 256", "bwmarrin", "1.0", "40.0", "40.00x faster"},
		{"First of its tick, in a loop", "gouuid v4", "180", "120", "1.50x slower"},
	}, r.headlineTable().rows[1:])
}

func TestBuildIsNamedByItsTags(t *testing.T) {
	compiler := debug.BuildSetting{Key: "-compiler", Value: "gc"}
	assert.Equal(t, "default", buildName([]debug.BuildSetting{compiler}))
	assert.Equal(t, "purego", buildName([]debug.BuildSetting{compiler, {Key: "-tags", Value: "purego"}}))
}

func TestBadChartPathIsAnError(t *testing.T) {
	require.ErrorContains(t, run(plan{}, format{}, filepath.Join(t.TempDir(), "missing", "chart.svg"), nil, nil), "chart.svg")
}
