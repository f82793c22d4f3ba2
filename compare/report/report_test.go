package main

import (
	"encoding/json"
	"encoding/xml"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/compare"
)

func TestEveryFormatShowsEveryScheme(t *testing.T) {
	var progress strings.Builder
	r, err := measure(time.Millisecond, &progress)
	require.NoError(t, err)
	assert.Contains(t, progress.String(), "round 5 of 5")

	outputs := map[string]string{"svg": string(chart(r))}
	for name, write := range formats {
		var out strings.Builder
		require.NoError(t, write(&out, r))
		outputs[name] = out.String()
	}
	schemes, err := compare.Schemes()
	require.NoError(t, err)
	for name, out := range outputs {
		assert.Contains(t, out, r.Machine, name)
		assert.NotContains(t, out, "NaN", name)
		for _, s := range schemes {
			assert.Contains(t, out, s.Name, name)
		}
	}
	assert.True(t, json.Valid([]byte(outputs["json"])))
	require.NoError(t, xml.Unmarshal([]byte(outputs["svg"]), new(struct{})))
	assert.Contains(t, outputs["markdown"], "[2] gouuid's variant bits")
}

func TestCellGivesMediansAndSpread(t *testing.T) {
	c := cell{samples: []compare.Cost{{WallNS: 40, CPUNS: 1, Allocs: 2}, {WallNS: 10, CPUNS: 3}, {WallNS: 20, CPUNS: 9, Allocs: 2}}}
	c.summarise()
	assert.Equal(t, []string{"20.0 ±75%", "3.0", "2.0", "2.00x"}, []string{c.wall(), figure(c.CPUNS), c.allocs(), c.ratio(&cell{WallNS: 10})})
}

func TestBadChartPathIsAnError(t *testing.T) {
	require.ErrorContains(t, run(nil, filepath.Join(t.TempDir(), "missing", "chart.svg")), "chart.svg")
}
