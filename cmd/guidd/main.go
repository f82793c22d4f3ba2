// Guidd serves IDs over HTTP, and manages the workers of a store. Run it with -h for its commands.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/benbjohnson/clock"

	"github.com/snowguid/snowguid/internal/cli"
)

const usage = `Usage:
  guidd serve   [-store URL] [-name messages] [-workers 0-1023] [-layout L] [-listen 127.0.0.1:7410] [-log text|json]
  guidd workers [-store URL] [-name messages] [-json]
  guidd reset   [-store URL] [-name messages] [-force] WORKER
  guidd reserve [-store URL] [-name messages] [-layout L] WORKER PURPOSE     keeps it from every claim
  guidd sql     [-store URL] [-name messages] [-layout L] WORKER             prints the SQL that creates snowguid_next()
  guidd version

A store's URL is file:DIR, sqlite:FILE, postgres://, mysql://, redis:// or rediss://. To keep its
password off the command line, put it in GUIDD_STORE. With neither, the store is a directory of yours,
which serves one host. sql connects to nothing, unless -store or GUIDD_STORE names a store.
That must be PostgreSQL, and sql then reserves its worker there.
If GUIDD_TOKEN is set, /v1 needs it as a bearer token.

Requests:
  POST /v1/ids?count=N&after=ID      N new IDs, 1 by default, all above after
  GET  /v1/ids/ID                    its time, worker and sequence
  GET  /healthz, /readyz, /metrics

Exit status: 0 on success, 1 on failure, 2 on bad usage.
`

// A console is what a command has of its host: the standard streams and the clock.
type console struct {
	out   io.Writer
	clock clock.Clock
	cli.Program
}

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr, clock.New())) }

func run(args []string, stdout, stderr io.Writer, wall clock.Clock) (status int) {
	c := &console{stdout, wall, cli.Program{Name: "guidd", Usage: usage, Err: stderr}}
	commands := map[string]func(*console, []string) error{
		"serve": serve, "workers": listWorkers, "reset": reset, "reserve": reserve, "sql": printFunction, "version": printVersion,
	}
	var err error
	if len(args) > 0 && commands[args[0]] != nil {
		err = commands[args[0]](c, args[1:])
	} else if _, err = c.Parse(flag.NewFlagSet("guidd", flag.ContinueOnError), args[:min(len(args), 1)]); err == nil {
		err = cli.Usagef("the first argument must be serve, workers, reset, reserve, sql or version")
	}
	return c.Exit(err)
}

// parse is Parse for a command that takes exactly the arguments that want describes.
func (c *console) parse(flags *flag.FlagSet, args []string, want ...string) ([]string, error) {
	args, err := c.Parse(flags, args)
	if err == nil && len(args) > len(want) {
		err = cli.Usagef("unexpected argument %q", args[len(want)])
	} else if err == nil && len(args) < len(want) {
		err = cli.Usagef("%s needs %s", flags.Name(), want[len(args)])
	}
	return args, err
}

// version is a release, a pseudo-version that names a commit, or "(devel)".
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func printVersion(c *console, args []string) error {
	_, err := c.parse(flag.NewFlagSet("guidd version", flag.ContinueOnError), args)
	if err == nil {
		_, err = fmt.Fprintln(c.out, "guidd", version(), runtime.Version())
	}
	return err
}
