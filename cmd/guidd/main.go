// Guidd serves IDs over HTTP, and lists and resets the workers of a store. Run it with -h for its commands.
package main

import (
	"flag"
	"io"
	"os"

	"github.com/snowguid/snowguid/internal/cli"
)

const usage = `Usage:
  guidd serve   [-store URL] [-name messages] [-workers 0-1023] [-layout L] [-listen 127.0.0.1:7410]
  guidd workers [-store URL] [-name messages] [-json]
  guidd reset   [-store URL] [-name messages] [-force] WORKER

A store's URL is file:DIR, sqlite:FILE, postgres://, mysql://, redis:// or rediss://. To keep its
password off the command line, put it in GUIDD_STORE. With neither, the store is a directory of yours,
which serves one host. If GUIDD_TOKEN is set, /v1 needs it as a bearer token.

Requests:
  POST /v1/ids?count=N&after=ID      N new IDs, 1 by default, all above after
  GET  /v1/ids/ID                    its time, worker and sequence
  GET  /healthz, /readyz, /metrics

Exit status: 0 on success, 1 on failure, 2 on bad usage.
`

// A console is a command's standard streams.
type console struct {
	out io.Writer
	cli.Program
}

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

func run(args []string, stdout, stderr io.Writer) (status int) {
	c := console{stdout, cli.Program{Name: "guidd", Usage: usage, Err: stderr}}
	commands := map[string]func(console, []string) error{"serve": serve, "workers": listWorkers, "reset": reset}
	if len(args) > 0 && commands[args[0]] != nil {
		return c.Exit(commands[args[0]](c, args[1:]))
	}
	_, err := c.Parse(flag.NewFlagSet("guidd", flag.ContinueOnError), args[:min(len(args), 1)])
	if err == nil {
		err = cli.Usagef("the first argument must be serve, workers or reset")
	}
	return c.Exit(err)
}

// parse is Parse for a command that takes exactly want arguments.
func (c console) parse(flags *flag.FlagSet, args []string, want int) ([]string, error) {
	args, err := c.Parse(flags, args)
	if err == nil && len(args) > want {
		err = cli.Usagef("unexpected argument %q", args[want])
	} else if err == nil && len(args) < want {
		err = cli.Usagef("%s needs a worker's number", flags.Name())
	}
	return args, err
}
