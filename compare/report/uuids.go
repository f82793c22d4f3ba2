package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/snowguid/snowguid/compare"
)

type uuidRow struct {
	Scheme    string       `json:"scheme"`
	Sample    string       `json:"sample"`
	Size      compare.Size `json:"bytes"`
	Bursts    []timing     `json:"bursts"` // of the sizes in compare.UUIDBursts
	Loop      *cell        `json:"loop"`
	CeilingNS float64      `json:"ceiling_ns,omitempty"`
}

func (r *report) measureUUIDs(p plan) error {
	schemes, err := compare.UUIDSchemes()
	if err != nil {
		return err
	}
	var makers []func(int) compare.Call
	for _, s := range schemes {
		makers = append(makers, s.Burst)
	}
	b, err := timeBursts(makers, compare.UUIDBursts(), (p.sleeps+1)/2) // fewer, so that the table is soon there
	if err != nil {
		return err
	}
	for i, s := range schemes {
		size, sizeErr := s.Forms.Size()
		sample, sampleErr := s.Forms.Sample()
		if err := errors.Join(sizeErr, sampleErr); err != nil {
			return err
		}
		r.UUIDs = append(r.UUIDs, uuidRow{s.Name, sample, size, b.timings[i], &cell{work: s.Generate, length: p.length}, s.CeilingNS})
	}
	for range rounds {
		for _, row := range r.UUIDs {
			if err := row.Loop.sample(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *report) uuidTable() table {
	header := []string{"Scheme", "Sample", "Bytes", "Characters", "Sorts by time", "One call"}
	for _, n := range compare.UUIDBursts()[1:] {
		header = append(header, fmt.Sprint("Burst of ", n))
	}
	t := table{"snowguid with default settings, against UUIDs", [][]string{append(header, "Endless loop")}, []string{
		r.method(),
		fmt.Sprintf("A call or a burst follows a sleep of %v, as in a service.", compare.Pause),
		fmt.Sprintf("An endless loop meets the format's ceiling of 4,096 IDs a millisecond, or %.0f ns each, and sleeps for most of that time.", r.UUIDs[0].CeilingNS),
	}}
	for _, s := range r.UUIDs {
		row := []string{s.Scheme, s.Sample, strconv.Itoa(s.Size.Binary), strconv.Itoa(s.Size.Text), yesOrNo(s.Size.Sorts)}
		for _, b := range s.Bursts {
			row = append(row, fmt.Sprintf("%.0f", b.WallNS))
		}
		t.rows = append(t.rows, append(row, fmt.Sprintf("%.0f", s.Loop.WallNS)))
	}
	return t
}
