package main

import (
	"fmt"

	"github.com/snowguid/snowguid/compare"
)

const sleepTitle = "One call after a 1 ms sleep"

// A contest is snowguid and a peer at the same work.
type contest struct {
	name, peer   string
	ours, theirs *cell
	ceilingNS    float64 // if set, both sides run at this limit, and their CPU time is compared
}

func (rows speedRows) contests() []contest {
	nextID, next, wide := rows.named(compare.NextIDWide), rows.named(compare.NextWide), rows.named(compare.BwmarrinWide)
	ours, theirs := rows.named(compare.NextIDStandard), rows.named(compare.BwmarrinStandard)
	crowd := fmt.Sprint(compare.Crowd, " goroutines")
	return []contest{
		{"Wide, one goroutine, NextID", "bwmarrin", nextID.Alone, wide.Alone, 0},
		{"Wide, one goroutine, Next", "bwmarrin", next.Alone, wide.Alone, 0},
		{"Wide, " + crowd + ", NextID", "bwmarrin", nextID.Crowd, wide.Crowd, 0},
		{"Wide, " + crowd + ", Next", "bwmarrin", next.Crowd, wide.Crowd, 0},
		{"CPU per ID, saturated, one goroutine", "bwmarrin", ours.Alone, theirs.Alone, ours.CeilingNS},
		{"CPU per ID, saturated, " + crowd, "bwmarrin", ours.Crowd, theirs.Crowd, ours.CeilingNS},
		{"Wide, Fill of 256", "bwmarrin", rows.named(compare.FillWide).Alone, wide.Alone, 0},
		{"First of its tick, in a loop", compare.GouuidV4, rows.named(compare.FirstOfTick).Alone, rows.named(compare.GouuidV4).Alone, 0},
	}
}

// A headline is the result of a contest.
type headline struct {
	Name     string  `json:"name"`
	Peer     string  `json:"peer"`
	OursNS   float64 `json:"snowguid_ns"`
	TheirsNS float64 `json:"peer_ns"`
	Speedup  ratio   `json:"peer_over_snowguid"`
	Slowdown ratio   `json:"snowguid_over_peer"`
	// The shares of the ceiling that each side reached, if CPU time is compared.
	OurShare   float64 `json:"snowguid_share_of_ceiling,omitempty"`
	TheirShare float64 `json:"peer_share_of_ceiling,omitempty"`
}

func newHeadline(name, peer string, ours, theirs []float64) headline {
	return headline{
		Name: name, Peer: peer, OursNS: compare.Median(ours), TheirsNS: compare.Median(theirs),
		Speedup: divide(theirs, ours), Slowdown: divide(ours, theirs),
	}
}

func (c contest) result() headline {
	if c.ceilingNS == 0 {
		return newHeadline(c.name, c.peer, c.ours.wall, c.theirs.wall)
	}
	h := newHeadline(c.name, c.peer, c.ours.cpu, c.theirs.cpu)
	if c.ours.WallNS > 0 && c.theirs.WallNS > 0 {
		h.OurShare, h.TheirShare = c.ceilingNS/c.ours.WallNS, c.ceilingNS/c.theirs.WallNS
	}
	return h
}

// verdict words the ratio whichever way round puts it above 1.
func (h headline) verdict() string {
	better, worse := "faster", "slower"
	if h.OurShare > 0 {
		better, worse = "less", "more"
	}
	if h.Slowdown.Median > 1 {
		return h.Slowdown.worded(" " + worse)
	}
	return h.Speedup.worded(" " + better)
}

func (r *report) headlineTable() table {
	t := table{"Headline, " + r.Build + " build", [][]string{{"Measure", "Against", "snowguid", "Peer", "Ratio"}}, []string{
		ratioNote(),
		wideNote + fmt.Sprintf(" Fill can reach it, at %.2f ns an ID, and then shows the format's limit, not its own cost.", compare.CeilingNS(compare.Wide())),
		"The saturated rows and the sleep row are NextID in the standard layout. In brackets is the share of its ceiling reached, " +
			"which can pass 100% by the part of a tick that a round gains.",
		r.sleepNote(),
	}}
	for _, h := range r.Headline {
		t.rows = append(t.rows, []string{h.Name, h.Peer, withShare(h.OursNS, h.OurShare), withShare(h.TheirsNS, h.TheirShare), h.verdict()})
	}
	return t
}

func withShare(ns, share float64) string {
	if share == 0 {
		return figure(ns)
	}
	return fmt.Sprintf("%s (%.1f%%)", figure(ns), 100*share)
}
