// Demo prints and decodes IDs. Run it with -h for its commands and examples.
package main

import (
	"bufio"
	"errors"
	"io"
	"os"

	"github.com/snowguid/snowguid/internal/cli"
)

const usage = `Usage:
  demo [-n 10] [-worker N] [-layout L] [-format decimal|hex|base32|base58|json] [-state DIR | -redis URL]
  demo decode [-layout L] [-format decimal|hex|base32|base58] [-json] [ID ...]
  demo decode -find [-layout L] [-json] [FILE | TEXT ...]
  demo bounds [-layout L] FROM TO
  demo drift

Examples:
  demo                                     print ten IDs
  demo -n 1000000 -format base32 > ids     print a million, in base32
  demo -redis redis://localhost:6379       take a worker number that no other host has
  demo decode -format base32 < ids         show each one's time, worker and sequence
  demo decode -layout twitter 1541815603606036480
  demo decode -find gateway.log            the same for each ID in a log, a CSV file or JSON
  demo bounds 2026-01-01 2026-02-01        the IDs of January 2026: id >= first AND id < second
  demo drift                               what each policy does when the clock steps back

Exit status: 0 on success, 1 on failure or a bad ID, 2 on bad usage, 130 if interrupted.
`

const bufferSize = 64 << 10

// A console is a command's standard streams.
type console struct {
	in  io.Reader
	out *bufio.Writer
	cli.Program
}

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) (status int) {
	c := console{stdin, bufio.NewWriterSize(stdout, bufferSize), cli.Program{Name: "demo", Usage: usage, Err: stderr}}
	command := printIDs
	if len(args) > 0 {
		subcommands := map[string]func(console, []string) error{"decode": decode, "bounds": bounds, "drift": drift}
		if sub, ok := subcommands[args[0]]; ok {
			command, args = sub, args[1:]
		}
	}
	err := command(c, args)
	if flushErr := c.out.Flush(); flushErr != nil {
		err = flushErr
	}
	if status = c.Exit(err); errors.Is(err, errInterrupted) {
		return 130
	}
	return status
}
