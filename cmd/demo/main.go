// Demo prints and decodes IDs. Run it with -h for its commands and examples.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
)

const usage = `Usage:
  demo [-n 10] [-worker N] [-layout NAME] [-format decimal|hex|base32|json] [-state DIR | -redis URL]
  demo decode [-layout NAME] [-format decimal|hex|base32] [-json] [ID ...]
  demo bounds [-layout NAME] FROM TO
  demo drift

Examples:
  demo                                     print ten IDs
  demo -n 1000000 -format base32 > ids     print a million, in base32
  demo -redis redis://localhost:6379       take a worker number that no other host has
  demo decode -format base32 < ids         show each one's time, worker and sequence
  demo decode -layout twitter 1541815603606036480
  demo bounds 2026-01-01 2026-02-01        the IDs of January 2026: id >= first AND id < second
  demo drift                               what each policy does when the clock steps back

Exit status: 0 on success, 1 on failure or a bad ID, 2 on bad usage, 130 if interrupted.
`

const bufferSize = 64 << 10

// A console is a command's standard streams.
type console struct {
	in  io.Reader
	out *bufio.Writer
	err io.Writer
}

// A usageError is a mistake in the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) (status int) {
	c := console{stdin, bufio.NewWriterSize(stdout, bufferSize), stderr}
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
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return 0
	}
	c.note(err.Error())
	if errors.As(err, new(usageError)) {
		c.note("run demo -h for help")
		return 2
	}
	if errors.Is(err, errInterrupted) {
		return 130
	}
	return 1
}

// credentials matches a URL up to its host, or to the end of a quotation that was cut short.
var credentials = regexp.MustCompile(`://(.*@|.*\.\.\.)`)

// note writes a line to standard error. Messages may quote an argument, which may be a URL with
// a password in it.
func (c console) note(message string) {
	_, _ = fmt.Fprintln(c.err, "demo:", credentials.ReplaceAllString(message, "://***@"))
}

// parse parses a command's flags, and prints the help if they ask for it.
func (c console) parse(flags *flag.FlagSet, args []string) error {
	flags.SetOutput(io.Discard)
	err := flags.Parse(args)
	if err == nil {
		return nil
	}
	if errors.Is(err, flag.ErrHelp) {
		_, _ = fmt.Fprintf(c.err, "%s\nFlags of %s:\n", usage, flags.Name())
		flags.SetOutput(c.err)
		flags.PrintDefaults()
	}
	return usageError{err}
}
