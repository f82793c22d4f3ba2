package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/snowguid/snowguid/compare"
)

const wideNote = "Wide is a 41/2/20 layout, whose ceiling is too high to hold single calls back."

// A table's first row is its header.
type table struct {
	title string
	rows  [][]string
	notes []string
}

func (r *report) method() string {
	return fmt.Sprintf("%s, %s build. Times are nanoseconds per ID: the median of %d interleaved rounds. After ± is half their range.", r.Machine, r.Build, r.Rounds)
}

// tables returns all that follows the opening.
func (r *report) tables() []table {
	if len(r.Speeds) == 0 {
		return []table{r.burstTable(), r.headlineTable()}
	}
	return []table{
		r.burstTable(),
		r.headlineTable(),
		r.speedTable("Cost of a call, below the ceiling", false,
			"A ratio is the row's time over that of "+r.Speeds[0].Scheme+": above 1, the row is slower.",
			wideNote),
		r.speedTable("One worker, saturated", true,
			"The standard layout allows a worker 4,096 IDs a millisecond, or 244 ns each, in any library.",
			fmt.Sprintf("The wide layout allows one ID every %.2f ns, which only Fill comes near.", compare.CeilingNS(compare.Wide())),
			"To go past a ceiling, use more workers or a layout with more sequence bits."),
		r.sleepTable(),
		r.formTable(),
	}
}

func (r *report) speedTable(title string, saturated bool, notes ...string) table {
	crowd := fmt.Sprint(compare.Crowd, " goroutines")
	t := table{title, [][]string{{"Scheme", "Alone", "Ratio", "CPU", "Allocs", crowd, "Ratio", "CPU", "Allocs"}}, notes}
	base, marks := r.Speeds[0], 0
	for _, s := range r.Speeds {
		if s.Saturated != saturated {
			continue
		}
		if s.Note != "" {
			marks++
			s.Scheme += fmt.Sprintf(" [%d]", marks)
			t.notes = append(t.notes, fmt.Sprintf("[%d] %s", marks, s.Note))
		}
		t.rows = append(t.rows, []string{
			s.Scheme,
			s.Alone.time(), s.Alone.ratio(base.Alone), figure(s.Alone.CPUNS), figure(s.Alone.Allocs),
			s.Crowd.time(), s.Crowd.ratio(base.Crowd), figure(s.Crowd.CPUNS), figure(s.Crowd.Allocs),
		})
	}
	return t
}

func (r *report) sleepTable() table {
	t := table{sleepTitle, [][]string{{"Scheme", "Time", "Ratio"}}, []string{
		"A ratio is the row's time over that of " + compare.BwmarrinStandard + ": above 1, the row is slower.",
		"This is light traffic, where caches go cold between calls. Every call asks for one ID, Fill included.",
		r.sleepNote(),
	}}
	for _, s := range r.Speeds {
		t.rows = append(t.rows, []string{s.Scheme, s.AfterSleep.time(), s.SleepRatio.String()})
	}
	return t
}

func (r *report) sleepNote() string {
	return fmt.Sprintf("After a sleep, a round is the median of %d single calls. An empty call, timed the same way, took %s ns, "+
		"which is subtracted. The stopwatch is %s.", r.Sleeps, figure(r.Empty.WallNS), r.Stopwatch)
}

func (r *report) formTable() table {
	t := table{
		"Size, and text",
		[][]string{{"Scheme", "Binary", "Text", "JSON", "Sorts by time", "To text", "Ratio", "From text", "Ratio"}},
		[]string{"Sizes are bytes. JSON is what encoding/json makes of the library's own type: for gouuid, an array of numbers."},
	}
	base := r.Forms[0]
	for _, f := range r.Forms {
		t.rows = append(t.rows, []string{
			f.Scheme, strconv.Itoa(f.Size.Binary), strconv.Itoa(f.Size.Text), strconv.Itoa(f.Size.JSON), yesOrNo(f.Size.Sorts),
			f.ToText.time(), f.ToText.ratio(base.ToText), f.ToValue.time(), f.ToValue.ratio(base.ToValue),
		})
	}
	return t
}

func (t *timing) time() string          { return fmt.Sprintf("%s ±%.0f%%", figure(t.WallNS), 100*t.Spread) }
func (c *cell) ratio(base *cell) string { return divide(c.wall, base.wall).String() }

func yesOrNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}

func figure(ns float64) string {
	if ns < 100 {
		return fmt.Sprintf("%.1f", ns)
	}
	return fmt.Sprintf("%.0f", ns)
}

func writeText(w io.Writer, tables ...table) error {
	var b strings.Builder
	for _, t := range tables {
		b.WriteString("\n" + t.title + "\n\n")
		for _, row := range t.rows {
			b.WriteString(strings.Join(row, "\t") + "\n")
		}
		b.WriteString("\n" + strings.Join(t.notes, "\n") + "\n")
	}
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(out, b.String()); err != nil {
		return err
	}
	return out.Flush()
}

func writeMarkdown(w io.Writer, tables ...table) error {
	var b strings.Builder
	for _, t := range tables {
		b.WriteString("\n### " + t.title + "\n\n")
		for i, row := range t.rows {
			b.WriteString("| " + strings.Join(row, " | ") + " |\n")
			if i == 0 {
				b.WriteString("|---" + strings.Repeat("|--:", len(row)-1) + "|\n")
			}
		}
		b.WriteString("\n- " + strings.Join(t.notes, "\n- ") + "\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}
