package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/snowguid/snowguid/compare"
)

const rounds = 9

// A plan says how much to measure in each round.
type plan struct {
	length       time.Duration // of each piece of work
	sleeps       int           // for each scheme
	headlineOnly bool
}

type report struct {
	Machine   string     `json:"machine"`
	Build     string     `json:"build"`
	Rounds    int        `json:"rounds"`
	Sleeps    int        `json:"sleeps_per_round"`
	Stopwatch string     `json:"stopwatch"`
	Empty     timing     `json:"empty_call"`
	UUIDs     []uuidRow  `json:"against_uuids"`
	Headline  []headline `json:"headline"`
	Bursts    []burstRow `json:"bursts"`
	Speeds    speedRows  `json:"speeds,omitempty"`
	Forms     []formRow  `json:"forms,omitempty"`
}

type speedRow struct {
	Scheme     string  `json:"scheme"`
	Saturated  bool    `json:"saturated"`
	CeilingNS  float64 `json:"ceiling_ns,omitempty"`
	Note       string  `json:"note,omitempty"`
	Alone      *cell   `json:"alone"`
	Crowd      *cell   `json:"goroutines_64"`
	AfterSleep *timing `json:"after_sleep"`
	SleepRatio ratio   `json:"after_sleep_over_bwmarrin"`

	burst func(n int) compare.Call
}

type speedRows []speedRow

func (rows speedRows) named(scheme string) speedRow {
	return rows[slices.IndexFunc(rows, func(s speedRow) bool { return s.Scheme == scheme })]
}

type formRow struct {
	Scheme  string       `json:"scheme"`
	Size    compare.Size `json:"bytes"`
	ToText  *cell        `json:"to_text"`
	ToValue *cell        `json:"from_text"`
}

// measureOpening starts a report with what is quick to measure, and what most readers came for.
func measureOpening(p plan) (*report, error) {
	r := &report{Machine: machine(), Build: build(), Rounds: rounds, Sleeps: p.sleeps, Stopwatch: compare.Stopwatch}
	return r, r.measureUUIDs(p)
}

func (r *report) measureRest(p plan, progress io.Writer) error {
	if err := r.addRows(p.length); err != nil {
		return err
	}
	next := r.Speeds.named(compare.NextStandard)
	contests := r.Speeds.contests()
	ours, theirs := r.Speeds.named(compare.NextIDStandard), r.Speeds.named(compare.BwmarrinStandard)
	if p.headlineOnly {
		r.Speeds, r.Forms = speedRows{ours, theirs}, nil
	}
	// The sleeps come first, while no generator has been busy and the heap is at rest.
	_, _ = fmt.Fprintln(progress, "\nmeasuring the other schemes: calls after a sleep")
	if err := errors.Join(r.measureSleeps(theirs), r.measureBursts(next, theirs)); err != nil {
		return err
	}
	if p.headlineOnly {
		r.Speeds = nil
	}
	cells := r.cells(contests)
	for round := range rounds {
		_, _ = fmt.Fprintf(progress, "round %d of %d\n", round+1, rounds)
		for _, c := range cells {
			if err := c.sample(); err != nil {
				return err
			}
		}
	}
	for _, c := range contests {
		r.Headline = append(r.Headline, c.result())
	}
	r.Headline = append(r.Headline, newHeadline(sleepTitle+", NextID", "bwmarrin", ours.AfterSleep.wall, theirs.AfterSleep.wall))
	return nil
}

func (r *report) addRows(length time.Duration) error {
	schemes, err := compare.Schemes()
	if err != nil {
		return err
	}
	for _, s := range schemes {
		saturated, d := s.CeilingNS > 0, length
		if saturated { // a round gains or loses part of a tick, so it must span many
			d *= 3
		}
		r.Speeds = append(r.Speeds, speedRow{
			Scheme: s.Name, Saturated: saturated, CeilingNS: s.CeilingNS, Note: s.Note,
			Alone:      &cell{work: s.Generate, length: d},
			Crowd:      &cell{work: s.Generate.Among(compare.Crowd), length: d},
			AfterSleep: &timing{}, burst: s.Burst,
		})
		if f := s.Forms; f != nil {
			size, err := f.Size()
			if err != nil {
				return err
			}
			r.Forms = append(r.Forms, formRow{f.Name, size, &cell{work: f.ToText, length: length}, &cell{work: f.ToValue, length: length}})
		}
	}
	return nil
}

func (r *report) measureSleeps(base speedRow) error {
	var calls []compare.Call
	for _, s := range r.Speeds {
		calls = append(calls, s.burst(1))
	}
	for range rounds {
		net, empty, err := compare.AfterSleep(calls, r.Sleeps)
		if err != nil {
			return err
		}
		r.Empty.record(empty)
		for i, s := range r.Speeds {
			s.AfterSleep.record(net[i])
		}
	}
	for i, s := range r.Speeds {
		r.Speeds[i].SleepRatio = divide(s.AfterSleep.wall, base.AfterSleep.wall)
	}
	return nil
}

// cells lists a round's work, each piece once. The two sides of a contest run close together, so
// that a slow spell of the machine falls on both.
func (r *report) cells(contests []contest) (cells []*cell) {
	add := func(pair ...*cell) {
		for _, c := range pair {
			if !slices.Contains(cells, c) {
				cells = append(cells, c)
			}
		}
	}
	for _, c := range contests {
		add(c.ours, c.theirs)
	}
	for _, s := range r.Speeds {
		add(s.Alone, s.Crowd)
	}
	for _, f := range r.Forms {
		add(f.ToText, f.ToValue)
	}
	return cells
}
