package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"

	"github.com/snowguid/snowguid/guid"
)

func printIDs(c console, args []string) error {
	flags := flag.NewFlagSet("demo", flag.ContinueOnError)
	count := flags.Uint64("n", 10, "how many IDs to print")
	layout := choiceFlag(flags, "layout", layouts, "standard")
	format := choiceFlag(flags, "format", encoders, "decimal")
	worker := flags.Int64("worker", 0, "worker number")
	if err := c.parse(flags, args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return usageError{fmt.Errorf("unexpected argument %q; the commands are decode, bounds and drift", flags.Arg(0))}
	}
	g, err := guid.NewGUID(*worker, guid.WithLayout(layout.value))
	if err != nil {
		return usageError{err}
	}
	return errors.Join(stream(context.Background(), c.out, g, *count, format.value), g.Close())
}

// stream writes count IDs, one a line, in constant memory.
func stream(ctx context.Context, out *bufio.Writer, g *guid.GUID, count uint64, encode func(guid.ID, []byte) ([]byte, error)) error {
	batch := make([]guid.ID, 4096)
	var lines []byte
	for ; count > 0; count -= uint64(len(batch)) {
		batch = batch[:min(count, uint64(len(batch)))]
		err := g.Fill(ctx, batch)
		if err != nil {
			return err
		}
		lines = lines[:0]
		for _, id := range batch {
			if lines, err = encode(id, lines); err != nil {
				return err
			}
			lines = append(lines, '\n')
		}
		if _, err := out.Write(lines); err != nil {
			return err
		}
	}
	return nil
}
