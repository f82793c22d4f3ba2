package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/cli"
)

var errInterrupted = errors.New("interrupted")

func printIDs(c console, args []string) error {
	flags := flag.NewFlagSet("demo", flag.ContinueOnError)
	count := flags.Uint64("n", 10, "how many IDs to print")
	source := sourceFlags(flags)
	format := choiceFlag(flags, "format", encoders, "decimal")
	args, err := c.Parse(flags, args)
	if err != nil {
		return err
	}
	if len(args) > 0 {
		return cli.Usagef("unexpected argument %q; the commands are decode, bounds and drift", args[0])
	}

	// Neither Ctrl-C nor a closed pipe may end the process before it has released its worker.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err = source.use(ctx, slog.New(slog.NewTextHandler(c.Err, &slog.HandlerOptions{Level: slog.LevelWarn})), func(g *guid.GUID) error {
		// The output may be blocked, so do not wait for stream. A second Ctrl-C then ends the process.
		defer context.AfterFunc(ctx, func() {
			if err := g.Close(); err != nil {
				c.Note(err.Error())
			}
			stop()
		})()
		return stream(ctx, c.out, g, *count, format.value)
	})
	if err != nil && ctx.Err() != nil {
		return errInterrupted
	}
	return err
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
