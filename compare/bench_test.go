package compare

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

// TestMain shortens the default -benchtime, so that the hundred benchmarks end within a minute.
func TestMain(m *testing.M) {
	if err := flag.Set("test.benchtime", "250ms"); err != nil {
		panic(err)
	}
	m.Run()
}

// bench runs w as a sub-benchmark, and adds its CPU time.
func bench(b *testing.B, name string, w Work) {
	b.Run(name, func(b *testing.B) {
		cost, err := w.Measure(b.N)
		require.NoError(b, err)
		b.ReportMetric(cost.CPUNS, "cpu-ns/op")
	})
}

// label keeps a scheme's name to one part of a benchmark's name, for benchstat.
var label = strings.NewReplacer("/", "-", ",", "").Replace

// BenchmarkUUID shows size and speed beside UUIDs, with default settings. ns/op is per ID. Bursts come
// first, each after a sleep, as in a service. A loop meets the ceiling of the ID format.
func BenchmarkUUID(b *testing.B) {
	all, err := UUIDSchemes()
	require.NoError(b, err)
	for _, n := range UUIDBursts() {
		for _, s := range all {
			size, err := s.Forms.Size()
			require.NoError(b, err)
			b.Run(fmt.Sprintf("burst=%d/scheme=%s", n, label(s.Name)), func(b *testing.B) {
				net, _, err := AfterSleep([]Call{s.Burst(n)}, b.N)
				require.NoError(b, err)
				b.ReportMetric(net[0]/float64(n), "ns/op")
				b.ReportMetric(float64(size.Binary), "bytes")
				b.ReportMetric(float64(size.Text), "characters")
			})
		}
	}
	for _, s := range all {
		b.Run("burst=endless/scheme="+label(s.Name), func(b *testing.B) {
			require.NoError(b, s.Generate(b.N))
			if s.CeilingNS > 0 {
				b.ReportMetric(s.CeilingNS, "ceiling-ns/op")
			}
		})
	}
}

func BenchmarkGenerate(b *testing.B) {
	for _, s := range schemes(b) {
		for _, goroutines := range []int{1, Crowd} {
			bench(b, fmt.Sprintf("scheme=%s/goroutines=%d", label(s.Name), goroutines), s.Generate.Among(goroutines))
		}
	}
}

func BenchmarkText(b *testing.B) {
	for _, s := range schemes(b) {
		if s.Forms != nil {
			_, err := s.Forms.Size() // takes the sample IDs
			require.NoError(b, err)
			bench(b, "scheme="+label(s.Forms.Name)+"/op=write", s.Forms.ToText)
			bench(b, "scheme="+label(s.Forms.Name)+"/op=read", s.Forms.ToValue)
		}
	}
}

func generate[T any](fill func([]T) error) Work { return entry(Scheme{}, fill, nil).Generate }

func BenchmarkGoroutines(b *testing.B) {
	for _, c := range []struct {
		name   string
		layout guid.Layout
	}{{"wide", Wide()}, {"standard", guid.Standard()}} {
		node, err := newNode(c.layout)
		require.NoError(b, err)
		g, err := guid.NewGUID(1, guid.WithLayout(c.layout))
		require.NoError(b, err)
		for _, n := range []int{1, 2, 8, 1000, 10_000} {
			name := fmt.Sprintf("layout=%s/goroutines=%d/lib=", c.name, n)
			bench(b, name+"snowguid", generate(viaNext(g)).Among(n))
			bench(b, name+"bwmarrin", generate(viaNode(node)).Among(n))
		}
	}
}
