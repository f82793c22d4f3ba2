package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/cli"
)

const operatorTimeout = 15 * time.Second

func listWorkers(c console, args []string) error {
	flags := flag.NewFlagSet("guidd workers", flag.ContinueOnError)
	where, asJSON := locationFlags(flags), flags.Bool("json", false, "print a JSON array")
	if _, err := c.parse(flags, args, 0); err != nil {
		return err
	}
	store, err := where.open(0, 0, false)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), operatorTimeout)
	defer cancel()
	workers, err := store.Workers(ctx)
	if err != nil {
		return err
	}
	if len(workers) == 0 {
		c.Note(fmt.Sprintf("no worker of the store %q has been used", where.name))
	}
	if *asJSON {
		return json.NewEncoder(c.out).Encode(append([]guid.WorkerInfo{}, workers...))
	}
	table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "WORKER\tSTATE\tHOLDER\tMARK")
	for _, w := range workers {
		holder, mark := "-", "-"
		if w.Holder != "" {
			quoted := strconv.Quote(w.Holder) // anyone who can write to the store chooses it
			holder = quoted[1 : len(quoted)-1]
		}
		if !w.Mark.IsZero() {
			mark = w.Mark.Format(cli.TimeFormat)
		}
		_, _ = fmt.Fprintf(table, "%d\t%s\t%s\t%s\n", w.Worker, w.State, holder, mark)
	}
	return table.Flush()
}

func reset(c console, args []string) error {
	flags := flag.NewFlagSet("guidd reset", flag.ContinueOnError)
	where, force := locationFlags(flags), flags.Bool("force", false, "lower a mark that is ahead or unreadable, though IDs could then repeat")
	args, err := c.parse(flags, args, 1)
	if err != nil {
		return err
	}
	worker, err := strconv.ParseUint(args[0], 10, 63)
	if err != nil {
		return cli.Usagef("%q is not a worker's number", args[0])
	}
	store, err := where.open(0, 0, false)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), operatorTimeout)
	defer cancel()
	if err = store.Reset(ctx, int64(worker), false); errors.Is(err, guid.ErrUnsafeReset) {
		if !*force {
			return fmt.Errorf("%w; to accept that, add -force", err)
		}
		c.Note("forced: " + err.Error())
		err = store.Reset(ctx, int64(worker), true)
	}
	if err == nil {
		_, err = fmt.Fprintf(c.out, "worker %d is free\n", worker)
	}
	return err
}
