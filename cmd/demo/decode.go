package main

import (
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/snowguid/snowguid/guid"
)

const timeFormat = "2006-01-02T15:04:05.000Z07:00"

// A decoder writes the fields of each good ID, and reports each bad one.
type decoder struct {
	console
	layout guid.Layout
	parse  func(string) (guid.ID, error)
	json   bool
	bad    int

	// Neighbouring IDs mostly share a time, and formatting it is the dearest step.
	time     time.Time
	timeText []byte
}

func decode(c console, args []string) error {
	flags := flag.NewFlagSet("demo decode", flag.ContinueOnError)
	layout := choiceFlag(flags, "layout", layouts, "standard")
	format := choiceFlag(flags, "format", parsers, "decimal")
	asJSON := flags.Bool("json", false, "print a JSON object for each ID")
	if err := c.parse(flags, args); err != nil {
		return err
	}
	d := &decoder{console: c, layout: layout.value, parse: format.value, json: *asJSON}
	for i, arg := range flags.Args() {
		if err := d.decode("argument", i+1, unwrap(arg)); err != nil {
			return err
		}
	}
	if flags.NArg() == 0 {
		if err := d.decodeLines(); err != nil {
			return err
		}
	}
	if d.bad > 0 {
		return fmt.Errorf("%d could not be decoded", d.bad)
	}
	return nil
}

// decode handles one line or argument. It returns an error only if the output has failed.
func (d *decoder) decode(place string, number int, text string) error {
	id, err := d.parse(text)
	if err != nil {
		d.reject(place, number, fmt.Errorf("%w%s", err, hint(text)))
		return nil
	}
	parts, err := d.layout.Decode(id)
	if err != nil {
		d.reject(place, number, err)
		return nil
	}
	if !parts.Time.Equal(d.time) {
		d.time, d.timeText = parts.Time, parts.Time.AppendFormat(d.timeText[:0], timeFormat)
	}
	labels := &textLabels
	if d.json {
		labels = &jsonLabels
	}
	b := d.out.AvailableBuffer()
	b = strconv.AppendInt(append(b, labels.id...), int64(id), 10)
	b = append(append(b, labels.time...), d.timeText...)
	b = strconv.AppendInt(append(b, labels.worker...), parts.Worker, 10)
	b = strconv.AppendInt(append(b, labels.sequence...), parts.Sequence, 10)
	_, err = d.out.Write(append(b, labels.end...))
	return err
}

// labels are what stands between the fields of a line of output. No field needs escaping.
type labels struct{ id, time, worker, sequence, end string }

var (
	textLabels = labels{"", " ", " worker=", " sequence=", "\n"}
	jsonLabels = labels{`{"id":"`, `","time":"`, `","worker":`, `,"sequence":`, "}\n"}
)

func (d *decoder) reject(place string, number int, cause error) {
	d.bad++
	d.note(fmt.Sprintf("%s %d: %v", place, number, cause))
}

var scientific = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+?\d\d?$`)

// hint suggests why text did not parse. It never picks a format itself: some IDs are valid in two.
func hint(text string) string {
	if scientific.MatchString(text) {
		return "; a spreadsheet has rounded this ID and its last digits are lost: export the column as text"
	}
	for _, format := range []string{"decimal", "hex", "base32"} {
		if _, err := parsers[format](text); err == nil {
			return "; it would parse with -format " + format
		}
	}
	return ""
}
