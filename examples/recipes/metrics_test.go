package recipes

import (
	"context"
	"math"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

func exportMetrics(r prometheus.Registerer, g *guid.GUID) {
	add := promauto.With(r)
	add.NewCounterFunc(prometheus.CounterOpts{Name: "guid_issued_total"}, func() float64 { return float64(g.Stats().Issued) })
	add.NewCounterFunc(prometheus.CounterOpts{Name: "guid_failures_total"}, func() float64 { return float64(g.Stats().Failures) })
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "guid_ready"}, func() float64 {
		if g.Ready() != nil {
			return 0
		}
		return 1
	})
}

func TestMetricsCountCallersMistakesAsFailuresAndStayReady(t *testing.T) {
	g, err := guid.NewGUID(77)
	require.NoError(t, err)
	registry, before := prometheus.NewRegistry(), g.Stats()
	exportMetrics(registry, g)
	scrape := func() map[string]float64 {
		families, err := registry.Gather()
		require.NoError(t, err)
		values := map[string]float64{}
		for _, f := range families {
			values[f.GetName()] = f.GetMetric()[0].GetCounter().GetValue() + f.GetMetric()[0].GetGauge().GetValue()
		}
		return values
	}

	require.NoError(t, g.Fill(t.Context(), make([]guid.ID, 5)))
	_, err = g.NextAfter(t.Context(), math.MaxInt64)
	require.ErrorIs(t, err, guid.ErrFutureID)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = g.Next(cancelled)
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, map[string]float64{
		"guid_issued_total": float64(before.Issued + 5), "guid_failures_total": float64(before.Failures + 2), "guid_ready": 1,
	}, scrape())

	require.NoError(t, g.Close())
	assert.Zero(t, scrape()["guid_ready"])
}
