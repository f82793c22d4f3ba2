package main

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/snowguid/snowguid/guid"
)

// A series is a counter if its name ends in _total, and otherwise a gauge.
type series struct {
	name, help string
	value      func(guid.Stats) float64
}

var statsSeries = []series{
	{"ids_issued_total", "IDs handed out.", func(s guid.Stats) float64 { return float64(s.Issued) }},
	{"call_failures_total", "Calls for IDs that failed.", func(s guid.Stats) float64 { return float64(s.Failures) }},
	{"clock_rollbacks_total", "Times the clock stepped back.", func(s guid.Stats) float64 { return float64(s.Rollbacks) }},
	{"clock_forward_jumps_total", "Forward steps of the clock over the limit.", func(s guid.Stats) float64 { return float64(s.ForwardJumps) }},
	{"waits_total", "Times that calls began to wait.", func(s guid.Stats) float64 { return float64(s.Waits) }},
	{"renewal_failures_total", "Times that renewals began to fail.", func(s guid.Stats) float64 { return float64(s.RenewalFailures) }},
	{"worker_changes_total", "Moves to another worker number.", func(s guid.Stats) float64 { return float64(s.WorkerChanges) }},
	{"lead_seconds", "How far the last ID is ahead of the clock.", func(s guid.Stats) float64 { return s.Lead.Seconds() }},
	{"clock_offset_seconds", "The host's clock less the time that IDs carry, while a step is not followed.",
		func(s guid.Stats) float64 { return s.ClockOffset.Seconds() }},
	{"store_skew_seconds", "The clock of the store's server less the generator's.", func(s guid.Stats) float64 { return s.StoreSkew.Seconds() }},
	{"renewal_failing", "1 while the lease cannot be renewed.", func(s guid.Stats) float64 { return oneIf(s.RenewalError != nil) }},
	{"reserved_until_timestamp_seconds", "When the lease ends unless it is renewed, or 0.",
		func(s guid.Stats) float64 { return max(float64(s.ReservedUntil.UnixMilli())/1000, 0) }},
}

func (s series) register(add promauto.Factory, source *supervisor) {
	if !strings.HasSuffix(s.name, "_total") {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: s.name, Help: s.help}, func() float64 {
			current, _ := source.stats()
			return s.value(current)
		})
		return
	}
	add.NewCounterFunc(prometheus.CounterOpts{Name: s.name, Help: s.help}, func() float64 {
		current, retired := source.stats()
		total := s.value(current)
		for _, stats := range retired {
			total += s.value(stats)
		}
		return total
	})
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

type metrics struct {
	page     http.Handler
	requests *prometheus.CounterVec
	times    *prometheus.HistogramVec
}

func newMetrics(source *supervisor, ready func() error) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(prometheus.WrapRegistererWithPrefix("guidd_", registry))
	add.NewGauge(prometheus.GaugeOpts{
		Name: "build_info", Help: "1, with the version as a label.", ConstLabels: prometheus.Labels{"version": version()},
	}).Set(1)
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "ready", Help: "1 while /readyz passes."}, func() float64 { return oneIf(ready() == nil) })
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "worker", Help: "The worker number, or -1 before the first claim."}, func() float64 {
		if g, err := source.generator(); err == nil {
			return float64(g.Worker())
		}
		return -1
	})
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "reservation_left_seconds", Help: "How long IDs can be issued without the store."}, func() float64 {
		s, _ := source.stats()
		return max(s.ReservedUntil.Add(s.ClockOffset).Sub(source.clock.Now()).Seconds(), 0)
	})
	for _, s := range statsSeries {
		s.register(add, source)
	}
	m := &metrics{
		page:     promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}),
		requests: add.NewCounterVec(prometheus.CounterOpts{Name: "http_requests_total", Help: "Requests answered."}, []string{"route", "code"}),
		times: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "http_request_duration_seconds", Help: "Time to answer a request.", Buckets: prometheus.ExponentialBuckets(10e-6, 4, 11),
		}, []string{"route"}),
	}
	m.requests.WithLabelValues("issue", "503") // at 0, or an alert on its rate would miss the first burst
	return m
}

// An observer counts and times an answer.
type observer func(status int, took time.Duration)

// observer looks up a route's usual series once, to spare each request that. No label comes from a
// client, so their number is bounded.
func (m *metrics) observer(route string) observer {
	ok, times := m.requests.WithLabelValues(route, "200"), m.times.WithLabelValues(route)
	return func(status int, took time.Duration) {
		counter := ok
		if status != http.StatusOK {
			counter = m.requests.WithLabelValues(route, strconv.Itoa(status))
		}
		counter.Inc()
		times.Observe(took.Seconds())
	}
}

func (m *metrics) serve(w http.ResponseWriter, r *http.Request) error {
	m.page.ServeHTTP(w, r)
	return nil
}
