package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/cli"
)

// A decoder writes the fields of each good ID, and reports each bad one.
type decoder struct {
	console
	fields    cli.Fields
	parse     func(string) (guid.ID, error)
	good, bad int
}

func decode(c console, args []string) error {
	flags := flag.NewFlagSet("demo decode", flag.ContinueOnError)
	layout := cli.LayoutFlag(flags)
	format := choiceFlag(flags, "format", parsers, "decimal")
	asJSON := flags.Bool("json", false, "print a JSON object for each ID")
	find := flags.Bool("find", false, "decode each whole number of 15 to 19 digits, in any text")
	args, err := c.Parse(flags, args)
	if err != nil {
		return err
	}
	d := &decoder{console: c, fields: cli.Fields{Layout: *layout, JSON: *asJSON}, parse: format.value}
	switch {
	case *find && format.name != "decimal" && format.name != "json":
		err = cli.Usagef("-find reads only decimal IDs")
	case *find && len(args) == 0:
		err = d.find("line", c.in)
	case len(args) == 0:
		err = d.decodeLines()
	}
	for i := 0; i < len(args) && err == nil; i++ {
		if *find {
			err = d.findIn(args[i])
		} else {
			err = d.decode("argument", i+1, unwrap(args[i]))
		}
	}
	switch {
	case err == nil && d.bad > 0:
		return fmt.Errorf("%d could not be decoded", d.bad)
	case err == nil && *find && d.good == 0:
		return errors.New("found no ID: no whole number has 15 to 19 digits")
	}
	return err
}

// findIn searches the file that arg names, or else arg itself.
func (d *decoder) findIn(arg string) error {
	f, openErr := os.Open(arg)
	if openErr == nil {
		return errors.Join(d.find(arg+", line", f), f.Close())
	}
	before := d.good + d.bad
	if err := d.find("line", strings.NewReader(arg)); err != nil || d.good+d.bad > before {
		return err
	}
	return fmt.Errorf("an argument has no ID in it, and is no file: %w", openErr)
}

// decode handles one line or argument. It returns an error only if the output has failed.
func (d *decoder) decode(place string, number int, text string) error {
	id, err := d.parse(text)
	if err != nil {
		d.reject(place, number, fmt.Errorf("%w%s", err, hint(text)))
		return nil
	}
	line, err := d.fields.Append(d.out.AvailableBuffer(), id)
	if err != nil {
		d.reject(place, number, err)
		return nil
	}
	d.good++
	_, err = d.out.Write(line)
	return err
}

func (d *decoder) reject(place string, number int, cause error) {
	d.bad++
	d.Note(fmt.Sprintf("%s %d: %v", place, number, cause))
}

const (
	roundedHint = "a spreadsheet has rounded this ID and its last digits are lost: export the column as text"
	findHint    = "for text with a header or several fields, use -find"
)

// hint suggests why text did not parse. It never picks a format itself: some IDs are valid in two.
func hint(text string) string {
	if rounded([]byte(text)) == text && text != "" {
		return "; " + roundedHint
	}
	for _, format := range []string{"decimal", "hex", "base32"} {
		if _, err := parsers[format](text); err == nil {
			return "; it would parse with -format " + format
		}
	}
	if strings.Trim(text, "-0123456789") == "" {
		return ""
	}
	if _, err := guid.ParseBase58(text); err == nil && len(text) >= 10 { // as shorter words are too
		return "; it would parse with -format base58; " + findHint
	}
	return "; " + findHint
}
