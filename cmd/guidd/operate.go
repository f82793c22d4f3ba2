package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/cli"
	"github.com/snowguid/snowguid/internal/pool"
)

const operatorTimeout = 20 * time.Second // longer than a store pauses claims

// manage calls f with the store, and limits its time. Unless create is set, that makes no file.
func (l *location) manage(create bool, f func(context.Context, guid.ManagedStore) error) error {
	t, err := l.resolve(0, 0, create) // only claims keep to the range
	if err != nil {
		return err
	}
	return t.manage(f)
}

func (t target) manage(f func(context.Context, guid.ManagedStore) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), operatorTimeout)
	defer cancel()
	store, err := t.open(ctx)
	if err != nil {
		return err
	}
	return f(ctx, store)
}

func listWorkers(c *console, args []string) error {
	flags := flag.NewFlagSet("guidd workers", flag.ContinueOnError)
	where, asJSON := locationFlags(flags), flags.Bool("json", false, "print a JSON array")
	if _, err := c.parse(flags, args); err != nil {
		return err
	}
	t, err := where.resolve(0, 0, false)
	if err != nil {
		return err
	}
	var workers []guid.WorkerInfo
	if err := t.manage(func(ctx context.Context, store guid.ManagedStore) (err error) {
		workers, err = store.Workers(ctx)
		return err
	}); err != nil {
		return err
	}
	if where.url == nil { // even a list of workers could be taken for that of the user's database
		c.Note(fmt.Sprintf("no store is named, so this is the list of the local directory %s; to name a store, put its URL in -store or %s",
			strings.TrimPrefix(t.label, "file:"), storeVariable))
	} else if len(workers) == 0 {
		c.Note(fmt.Sprintf("no worker of the store %q at %s has been used; to name another store, use -store or %s, and -name",
			where.name, t.label, storeVariable))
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

func reset(c *console, args []string) error {
	flags := flag.NewFlagSet("guidd reset", flag.ContinueOnError)
	where, force := locationFlags(flags), flags.Bool("force", false, "end a reservation, or lower a mark that is ahead or unreadable, though IDs could then repeat")
	worker, _, err := c.parseWorker(flags, args)
	if err != nil {
		return err
	}
	return where.manage(false, func(ctx context.Context, store guid.ManagedStore) error {
		err := store.Reset(ctx, worker, false)
		if errors.Is(err, guid.ErrUnsafeReset) {
			if !*force {
				return fmt.Errorf("%w; to accept that, add -force", err)
			}
			c.Note("forced: " + err.Error())
			err = store.Reset(ctx, worker, true)
		}
		if err == nil {
			_, err = fmt.Fprintf(c.out, "worker %d is free\n", worker)
		}
		return err
	})
}

func reserve(c *console, args []string) error {
	flags := flag.NewFlagSet("guidd reserve", flag.ContinueOnError)
	where, layout := locationFlags(flags), cli.LayoutFlag(flags)
	worker, args, err := c.parseWorker(flags, args, "a purpose")
	if err != nil {
		return err
	}
	if err = where.reserve(*layout, worker, args[0]); err == nil {
		_, err = fmt.Fprintf(c.out, "worker %d is reserved for %q\n", worker, args[0])
	}
	return err
}

// printFunction reserves the worker first, if a store is named. It prints nothing after a failure,
// because its output goes to psql.
func printFunction(c *console, args []string) error {
	flags := flag.NewFlagSet("guidd sql", flag.ContinueOnError)
	where, layout := locationFlags(flags), cli.LayoutFlag(flags)
	worker, _, err := c.parseWorker(flags, args)
	if err != nil {
		return err
	}
	if err := checkEnvironment(); err != nil {
		return err
	}
	text, err := sqlstore.PostgresFunction(*layout, worker)
	if err != nil {
		return cli.UsageError{Err: err}
	}
	switch scheme, _ := where.split(); {
	case where.url == nil || strings.TrimSpace(*where.url) == "": // the container image sets it empty
		c.Note(fmt.Sprintf("no store is named; if yours is not in the database that gets this text, use guidd reserve for worker %d", worker))
	case scheme == "postgres" || scheme == "postgresql":
		err = where.reserve(*layout, worker, "snowguid_next()")
	default:
		err = cli.Usagef("sql needs a postgres:// store, or none; for another store, use guidd reserve, and then guidd sql without -store or %s", storeVariable)
	}
	if err == nil {
		_, err = io.WriteString(c.out, text)
	}
	return err
}

func (l *location) reserve(layout guid.Layout, worker int64, purpose string) error {
	if err := pool.CheckReservation(layout, worker, purpose); err != nil {
		return cli.UsageError{Err: err}
	}
	if l.url == nil { // a worker that is reserved in the private directory would be kept from nobody
		return cli.Usagef("reserve needs a store, in -store or %s", storeVariable)
	}
	return l.manage(true, func(ctx context.Context, store guid.ManagedStore) error {
		return store.Reserve(ctx, layout, worker, purpose)
	})
}

// parseWorker is parse for a command whose first argument is a worker. It returns the others too.
func (c *console) parseWorker(flags *flag.FlagSet, args []string, others ...string) (int64, []string, error) {
	args, err := c.parse(flags, args, append([]string{"a worker's number"}, others...)...)
	if err != nil {
		return 0, nil, err
	}
	worker, err := strconv.ParseUint(args[0], 10, 63)
	if err != nil {
		return 0, nil, cli.Usagef("%q is not a worker's number", args[0])
	}
	return int64(worker), args[1:], nil
}
