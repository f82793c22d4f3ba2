// Report compares the size and speed of ID schemes on this machine, in about half a minute.
// The comparison with UUIDs comes first, within a few seconds.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"
)

// A format writes a report in two parts, so that the opening can be read while the rest is measured.
type format struct {
	opening, rest func(io.Writer, *report) error
}

var formats = map[string]format{
	"text":     inTables(writeText),
	"markdown": inTables(writeMarkdown),
	"json": {
		opening: func(io.Writer, *report) error { return nil },
		rest: func(w io.Writer, r *report) error {
			out := json.NewEncoder(w)
			out.SetIndent("", "  ")
			return out.Encode(r)
		},
	},
}

func inTables(write func(io.Writer, ...table) error) format {
	return format{
		opening: func(w io.Writer, r *report) error { return write(w, r.uuidTable()) },
		rest:    func(w io.Writer, r *report) error { return write(w, r.tables()...) },
	}
}

func main() {
	name := flag.String("format", "text", "text, markdown or json")
	svg := flag.String("svg", "", "also write a bar chart to `FILE`")
	headlineOnly := flag.Bool("headline", false, "leave out the tables of every scheme")
	flag.Parse()
	f, known := formats[*name]
	if !known || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "report: -format is text, markdown or json, and there are no other arguments")
		flag.Usage()
		os.Exit(2)
	}
	p := plan{length: 16 * time.Millisecond, sleeps: 24, headlineOnly: *headlineOnly}
	if err := run(p, f, *svg, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "report:", err)
		os.Exit(1)
	}
}

func run(p plan, f format, svg string, out, progress io.Writer) error {
	if svg != "" && p.headlineOnly {
		return errors.New("-svg needs the whole report, so leave out -headline")
	}
	if svg != "" { // fail before the measuring, not after it
		file, err := os.OpenFile(svg, os.O_WRONLY|os.O_CREATE, 0o666)
		if err != nil {
			return err
		}
		_ = file.Close()
	}
	r, err := measureOpening(p)
	if err != nil {
		return err
	}
	if err := f.opening(out, r); err != nil {
		return err
	}
	if err := r.measureRest(p, progress); err != nil {
		return err
	}
	if err := f.rest(out, r); err != nil || svg == "" {
		return err
	}
	return os.WriteFile(svg, chart(r), 0o666)
}
