package main

import (
	"errors"
	"flag"
	"fmt"
	"time"
)

func bounds(c console, args []string) error {
	flags := flag.NewFlagSet("demo bounds", flag.ContinueOnError)
	layout := choiceFlag(flags, "layout", layouts, "standard")
	if err := c.parse(flags, args); err != nil {
		return err
	}
	if flags.NArg() != 2 {
		return usageError{errors.New("bounds takes its flags and then two times, FROM and TO")}
	}
	var times [2]time.Time
	for i, arg := range flags.Args() {
		format := time.RFC3339
		if len(arg) <= len(time.DateOnly) {
			format = time.DateOnly
		}
		var err error
		if times[i], err = time.Parse(format, arg); err != nil {
			return usageError{fmt.Errorf("%q is not a time like 2026-01-31T09:30:00Z or a UTC date like 2026-01-31", arg)}
		}
	}
	if times[1].Before(times[0]) {
		return usageError{errors.New("FROM is later than TO")}
	}
	from, to := layout.value.MinID(times[0]), layout.value.MinID(times[1])
	c.note(fmt.Sprintf("select with id >= %d AND id < %d", from, to))
	_, err := fmt.Fprintf(c.out, "%d\n%d\n", from, to)
	return err
}
