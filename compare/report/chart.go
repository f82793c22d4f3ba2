package main

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/snowguid/snowguid/compare"
)

const (
	chartWidth, labelWidth, barWidth = 1110, 240, 210
	panelWidth, rowHeight, top       = barWidth + 80, 22, 84
)

// chart draws the wall time of every scheme as an SVG, alone and in a crowd on one linear scale,
// and after a sleep on another.
func chart(r *report) []byte {
	rows := slices.Clone(r.Speeds)
	slices.SortStableFunc(rows, func(a, b speedRow) int { return cmp.Compare(a.Alone.WallNS, b.Alone.WallNS) })
	// The scale ends at twice the median bar, so that one very slow scheme does not flatten the rest.
	scale := 2 * max(rows[len(rows)/2].Alone.WallNS, rows[len(rows)/2].Crowd.WallNS)
	var sleeps []float64
	for _, row := range rows {
		sleeps = append(sleeps, row.AfterSleep.WallNS)
	}
	sleepScale := max(2*compare.Median(sleeps), 1)
	height := top + rowHeight*len(rows) + 52

	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`+
		"\n"+`<rect width="100%%" height="100%%" fill="white"/>`+"\n", chartWidth, height)
	text := func(x, y int, attributes, content string) {
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(content))
	}
	text(16, 28, `font-size="16" font-weight="bold"`, "Nanoseconds per ID (shorter is faster)")
	text(16, 46, `fill="#555"`, r.Machine+", "+r.Build+" build")
	text(labelWidth, top-10, `font-weight="bold"`, "One goroutine")
	text(labelWidth+panelWidth, top-10, `font-weight="bold"`, fmt.Sprint(compare.Crowd, " goroutines"))
	text(labelWidth+2*panelWidth, top-10, `font-weight="bold"`, sleepTitle)
	for i, row := range rows {
		y, colour, opacity := top+i*rowHeight, "#6b7280", 1.0
		if strings.HasPrefix(row.Scheme, "snowguid") {
			colour = "#1565c0"
		}
		if row.Saturated {
			opacity = 0.4
		}
		text(labelWidth-8, y+12, `text-anchor="end"`, row.Scheme)
		bars := []struct{ ns, scale, opacity float64 }{
			{row.Alone.WallNS, scale, opacity}, {row.Crowd.WallNS, scale, opacity}, {row.AfterSleep.WallNS, sleepScale, 1},
		}
		for panel, bar := range bars {
			x, width, label := labelWidth+panel*panelWidth, max(int(barWidth*bar.ns/bar.scale), 1), figure(bar.ns)
			if width > barWidth {
				width, label = barWidth, "» "+label
			}
			svg = fmt.Appendf(svg, `<rect x="%d" y="%d" width="%d" height="16" fill="%s" opacity="%g"/>`+"\n", x, y, width, colour, bar.opacity)
			text(x+width+5, y+12, "", label)
		}
	}
	text(16, height-28, `fill="#555"`, "Pale bars are one saturated worker: they show the ceiling of the ID format, not the cost of a call. The last panel has its own scale.")
	text(16, height-12, `fill="#555"`, "Wide is a 41/2/20 layout, where single calls stay below the ceiling. » marks a bar that is cut short.")
	return append(svg, "</svg>\n"...)
}
