package main

import (
	"runtime"
	"slices"
	"time"

	"github.com/snowguid/snowguid/compare"
)

// A timing is one time from each round, and their median.
type timing struct {
	WallNS float64 `json:"wall_ns"`
	Spread float64 `json:"wall_spread"` // half the range of the rounds, as a fraction of the median

	wall []float64
}

func (t *timing) record(ns float64) {
	t.wall = append(t.wall, ns)
	t.WallNS, t.Spread = compare.Median(t.wall), 0
	if t.WallNS > 0 {
		t.Spread = (slices.Max(t.wall) - slices.Min(t.wall)) / 2 / t.WallNS
	}
}

// A cell is one piece of work, done flat out in each round.
type cell struct {
	timing
	CPUNS  float64 `json:"cpu_ns"`
	Allocs float64 `json:"allocs"`

	work        compare.Work
	length      time.Duration // of a round, roughly
	n           int
	cpu, allocs []float64 // by round
}

// sample adds one round.
func (c *cell) sample() error {
	runtime.GC()
	// The warm-up sizes the round, and uses up the IDs that a saturated scheme has saved while idle.
	c.n = max(c.n/4, compare.Crowd)
	for {
		cost, err := c.work.Measure(c.n)
		if err != nil {
			return err
		}
		if cost.WallNS*float64(c.n) >= float64(c.length/5) {
			c.n = max(int(float64(c.length)/cost.WallNS), compare.Crowd)
			break
		}
		c.n *= 2
	}
	cost, err := c.work.Measure(c.n)
	c.add(cost)
	return err
}

func (c *cell) add(cost compare.Cost) {
	c.record(cost.WallNS)
	c.cpu, c.allocs = append(c.cpu, cost.CPUNS), append(c.allocs, cost.Allocs)
	c.CPUNS, c.Allocs = compare.Median(c.cpu), compare.Median(c.allocs)
}
