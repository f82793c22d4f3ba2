package main

import (
	"fmt"
	"slices"

	"github.com/snowguid/snowguid/compare"
)

// tolerance is how far a trusted ratio's bounds may lie from it, as a fraction.
const tolerance = 0.15

// A ratio is the median of the rounds' own ratios. Low and High are their range without the lowest
// and the highest. For nine independent rounds, that holds the true median 96 times in 100, whatever
// their distribution. It is all zero if the clock was too coarse to give every round a time.
type ratio struct {
	Median  float64 `json:"median"`
	Low     float64 `json:"low"`
	High    float64 `json:"high"`
	Trusted bool    `json:"trusted"`
}

// divide pairs times round by round, which cancels a slow spell that fell on both.
func divide(times, base []float64) ratio {
	var each []float64
	for i, t := range times {
		if t <= 0 || base[i] <= 0 {
			return ratio{}
		}
		each = append(each, t/base[i])
	}
	slices.Sort(each)
	median, low, high := compare.Median(each), each[1], each[len(each)-2]
	return ratio{median, low, high, low >= median*(1-tolerance) && high <= median*(1+tolerance)}
}

func (r ratio) String() string { return r.worded("") }

func (r ratio) worded(suffix string) string {
	switch {
	case r.Median == 0:
		return "too short to time"
	case !r.Trusted:
		return fmt.Sprintf("%.2fx%s (noisy: %.2f-%.2f)", r.Median, suffix, r.Low, r.High)
	}
	return fmt.Sprintf("%.2fx%s", r.Median, suffix)
}

func ratioNote() string {
	return fmt.Sprintf("Each ratio is the median of the rounds' own ratios, so it can differ from the ratio of the times shown. "+
		`"Noisy" means too wide a spread to trust: without the highest and the lowest round, `+
		"one still lies over %.0f%% from the median. The range of those rounds follows.", 100*tolerance)
}
