package main

import (
	"context"
	"flag"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/cli"
)

// A scene is one answer to a clock that steps back.
type scene struct {
	call     string
	step     time.Duration
	maxDrift time.Duration
	next     func(*guid.GUID, context.Context) (guid.ID, error)
}

func drift(c console, args []string) error {
	flags := flag.NewFlagSet("demo drift", flag.ContinueOnError)
	if args, err := c.Parse(flags, args); err != nil {
		return err
	} else if len(args) > 0 {
		return cli.Usagef("drift takes no arguments")
	}
	nextID := func(g *guid.GUID, _ context.Context) (guid.ID, error) {
		id, err := g.NextID()
		return guid.ID(id), err
	}
	// c.out remembers a failed write, and run reports it.
	table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "CALL\tMAXDRIFT\tSTEP\tID BEFORE\tANSWER")
	for _, s := range []scene{
		{"NextID", 200 * time.Millisecond, 0, nextID},
		{"Next", 200 * time.Millisecond, 0, (*guid.GUID).Next},
		{"Next", 5 * time.Second, 0, (*guid.GUID).Next},
		{"NextID", 200 * time.Millisecond, time.Second, nextID},
	} {
		before, answer, err := s.play()
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(table, "%s\t%v\t%v\t%d\t%s\n", s.call, s.maxDrift, -s.step, before, answer)
	}
	return table.Flush()
}

// play takes an ID, steps a mock clock back, lets it catch up in real time and makes the call.
func (s scene) play() (before guid.ID, answer string, err error) {
	ctx, mock, start := context.Background(), clock.NewMock(), time.Now().Round(0)
	mock.Set(start)
	g, err := guid.NewGUID(1, guid.WithClock(mock), guid.WithMaxDrift(s.maxDrift))
	if err != nil {
		return 0, "", err
	}
	if before, err = g.Next(ctx); err != nil {
		return 0, "", err
	}
	mock.Set(start.Truncate(time.Millisecond).Add(-s.step))
	began := time.Now()
	catchUp := time.AfterFunc(s.step, func() { mock.Set(start) })
	defer catchUp.Stop()

	id, refusal := s.next(g, ctx)
	answer = id.String()
	if refusal != nil {
		answer = refusal.Error()
	}
	return before, fmt.Sprintf("after %v: %s", time.Since(began).Round(time.Millisecond), answer), g.Close()
}
