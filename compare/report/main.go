// Report compares the size and speed of ID schemes on this machine, in under half a minute.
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

var formats = map[string]func(io.Writer, *report) error{
	"text":     writeText,
	"markdown": writeMarkdown,
	"json": func(w io.Writer, r *report) error {
		out := json.NewEncoder(w)
		out.SetIndent("", "  ")
		return out.Encode(r)
	},
}

func main() {
	format := flag.String("format", "text", "text, markdown or json")
	svg := flag.String("svg", "", "also write a bar chart to `FILE`")
	headlineOnly := flag.Bool("headline", false, "measure and print only the headline table")
	flag.Parse()
	if formats[*format] == nil || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "report: -format is text, markdown or json, and there are no other arguments")
		flag.Usage()
		os.Exit(2)
	}
	p := plan{length: 16 * time.Millisecond, sleeps: 24, headlineOnly: *headlineOnly}
	if err := run(p, formats[*format], *svg); err != nil {
		fmt.Fprintln(os.Stderr, "report:", err)
		os.Exit(1)
	}
}

func run(p plan, write func(io.Writer, *report) error, svg string) error {
	if svg != "" && p.headlineOnly {
		return errors.New("-svg needs the whole report, so leave out -headline")
	}
	if svg != "" { // fail before the measuring, not after it
		f, err := os.OpenFile(svg, os.O_WRONLY|os.O_CREATE, 0o666)
		if err != nil {
			return err
		}
		_ = f.Close()
	}
	r, err := measure(p, os.Stderr)
	if err != nil {
		return err
	}
	if err := write(os.Stdout, r); err != nil || svg == "" {
		return err
	}
	return os.WriteFile(svg, chart(r), 0o666)
}
