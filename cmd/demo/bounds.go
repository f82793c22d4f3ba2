package main

import (
	"flag"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/snowguid/snowguid/internal/cli"
)

// timeOfDay matches the space in a time, which the shell may have split into two arguments.
var timeOfDay = regexp.MustCompile(` +(\d\d?:)`)

func bounds(c console, args []string) error {
	flags := flag.NewFlagSet("demo bounds", flag.ContinueOnError)
	layout := cli.LayoutFlag(flags)
	args, err := c.Parse(flags, args)
	if err != nil {
		return err
	}
	text := strings.NewReplacer(" UTC", "", " +", "+", " -", "-").Replace(strings.Join(args, " "))
	args = strings.Fields(timeOfDay.ReplaceAllString(text, "T$1"))
	if len(args) != 2 {
		return cli.Usagef("bounds takes two times, FROM and TO")
	}
	var times [2]time.Time
	for i, arg := range args {
		if times[i], err = parseTime(arg); err != nil {
			return err
		}
	}
	if times[1].Before(times[0]) {
		return cli.Usagef("FROM is later than TO")
	}
	from, to := layout.MinID(times[0]), layout.MinID(times[1])
	c.Note(fmt.Sprintf("select with id >= %d AND id < %d", from, to))
	_, err = fmt.Fprintf(c.out, "%d\n%d\n", from, to)
	return err
}

// parseTime takes a time with no zone for UTC.
func parseTime(text string) (time.Time, error) {
	for _, clock := range []string{"", "T15:04", "T15:04Z07:00", "T15:04:05", "T15:04:05Z07:00", "T15:04:05Z0700", "T15:04:05Z07"} {
		if t, err := time.Parse(time.DateOnly+clock, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, cli.Usagef("%q is not a time like 2026-01-31, 2026-01-31 09:30 or 2026-01-31T09:30:00+01:00", text)
}
