package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/snowguid/snowguid/compare"
)

const rounds = 5

type report struct {
	Machine string     `json:"machine"`
	Rounds  int        `json:"rounds"`
	Speeds  []speedRow `json:"speeds"`
	Forms   []formRow  `json:"forms"`
}

type speedRow struct {
	Scheme    string `json:"scheme"`
	Saturated bool   `json:"saturated"`
	Note      string `json:"note,omitempty"`
	Alone     *cell  `json:"alone"`
	Crowd     *cell  `json:"goroutines_64"`
}

type formRow struct {
	Scheme  string       `json:"scheme"`
	Size    compare.Size `json:"bytes"`
	ToText  *cell        `json:"to_text"`
	ToValue *cell        `json:"from_text"`
}

// A cell is the medians of one piece of work over the rounds.
type cell struct {
	WallNS float64 `json:"wall_ns"`
	Spread float64 `json:"wall_spread"` // half the range of the rounds, as a fraction of the median
	CPUNS  float64 `json:"cpu_ns"`
	Allocs float64 `json:"allocs"`

	work    compare.Work
	n       int
	samples []compare.Cost
}

// measure interleaves the rounds, so that a slow spell of the machine falls on all schemes alike.
func measure(each time.Duration, progress io.Writer) (*report, error) {
	schemes, err := compare.Schemes()
	if err != nil {
		return nil, err
	}
	r := &report{Rounds: rounds, Machine: fmt.Sprintf("%s, %d CPUs, %s/%s, %s",
		cmp.Or(cpuid.CPU.BrandName, "unknown processor"), runtime.GOMAXPROCS(0), runtime.GOOS, runtime.GOARCH, runtime.Version())}
	var cells []*cell
	add := func(w compare.Work) *cell {
		cells = append(cells, &cell{work: w})
		return cells[len(cells)-1]
	}
	for _, s := range schemes {
		r.Speeds = append(r.Speeds, speedRow{s.Name, s.Saturated, s.Note, add(s.Generate), add(s.Generate.Among(compare.Crowd))})
		if s.Forms != nil {
			size, err := s.Forms.Size()
			if err != nil {
				return nil, err
			}
			r.Forms = append(r.Forms, formRow{s.Forms.Name, size, add(s.Forms.ToText), add(s.Forms.ToValue)})
		}
	}
	for round := range rounds {
		_, _ = fmt.Fprintf(progress, "round %d of %d\n", round+1, rounds)
		for _, c := range cells {
			if err := c.sample(each); err != nil {
				return nil, err
			}
		}
	}
	for _, c := range cells {
		c.summarise()
	}
	return r, nil
}

// sample adds one round that takes about d.
func (c *cell) sample(d time.Duration) error {
	runtime.GC()
	// The warm-up sizes the round, and uses up the IDs that a saturated scheme has saved while idle.
	c.n = max(c.n/4, compare.Crowd)
	for {
		cost, err := c.work.Measure(c.n)
		if err != nil {
			return err
		}
		if cost.WallNS*float64(c.n) >= float64(d/5) {
			c.n = max(int(float64(d)/cost.WallNS), compare.Crowd)
			break
		}
		c.n *= 2
	}
	cost, err := c.work.Measure(c.n)
	c.samples = append(c.samples, cost)
	return err
}

func (c *cell) summarise() {
	var wall, cpu, allocs []float64
	for _, s := range c.samples {
		wall, cpu, allocs = append(wall, s.WallNS), append(cpu, s.CPUNS), append(allocs, s.Allocs)
	}
	c.WallNS, c.CPUNS, c.Allocs = median(wall), median(cpu), median(allocs)
	c.Spread = (slices.Max(wall) - slices.Min(wall)) / 2 / c.WallNS
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
