package main

import (
	"fmt"
	"strconv"

	"github.com/snowguid/snowguid/compare"
)

// sweep has the sizes of burst at which snowguid is compared with bwmarrin/snowflake.
var sweep = []int{1, 3, 6, 12, 30, 70, 300, 1500}

// bursts holds the time per ID of several schemes, at several sizes of burst.
type bursts struct {
	sizes   []int
	timings [][]timing // by scheme, and then by size
}

func newBursts(schemes int, sizes []int) bursts {
	b := bursts{sizes, make([][]timing, schemes)}
	for i := range b.timings {
		b.timings[i] = make([]timing, len(sizes))
	}
	return b
}

// record adds a round, given the time of each whole burst: all schemes at one size, and then at the next.
func (b bursts) record(times []float64) {
	for i, ns := range times {
		scheme, size := i%len(b.timings), i/len(b.timings)
		b.timings[scheme][size].record(ns / float64(b.sizes[size]))
	}
}

func timeBursts(schemes []func(n int) compare.Call, sizes []int, sleeps int) (bursts, error) {
	var calls []compare.Call
	for _, n := range sizes {
		for _, burst := range schemes {
			calls = append(calls, burst(n))
		}
	}
	b := newBursts(len(schemes), sizes)
	for range rounds {
		times, _, err := compare.AfterSleep(calls, sleeps)
		if err != nil {
			return bursts{}, err
		}
		b.record(times)
	}
	return b, nil
}

type burstRow struct {
	Calls   int    `json:"calls"`
	Ours    timing `json:"snowguid"`
	Theirs  timing `json:"bwmarrin"`
	Speedup ratio  `json:"bwmarrin_over_snowguid"`
}

func (r *report) measureBursts(ours, theirs speedRow) error {
	b, err := timeBursts([]func(int) compare.Call{ours.burst, theirs.burst}, sweep, r.Sleeps)
	for i, n := range b.sizes {
		ours, theirs := b.timings[0][i], b.timings[1][i]
		r.Bursts = append(r.Bursts, burstRow{n, ours, theirs, divide(theirs.wall, ours.wall)})
	}
	return err
}

func (r *report) burstTable() table {
	t := table{"Bursts of Next, against bwmarrin/snowflake", [][]string{{"Calls in a burst", "snowguid", "bwmarrin", "Our speed over theirs"}}, []string{
		fmt.Sprintf("Both use the standard layout. Each burst follows a sleep of %v, and a round is the median of %d bursts.", compare.Pause, r.Sleeps),
	}}
	for _, b := range r.Bursts {
		t.rows = append(t.rows, []string{strconv.Itoa(b.Calls), b.Ours.time(), b.Theirs.time(), b.Speedup.String()})
	}
	return t
}
