package main

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/cli"
)

const (
	drainTime    = time.Second // for load balancers and open connections to move away
	readTimeout  = 5 * time.Second
	writeTimeout = 15 * time.Second // counts the handler's time too
)

func serve(c console, args []string) error {
	flags := flag.NewFlagSet("guidd serve", flag.ContinueOnError)
	where, layout := locationFlags(flags), cli.LayoutFlag(flags)
	listen := flags.String("listen", "127.0.0.1:7410", "the `ADDRESS` to serve on")
	var workers *[2]int64
	flags.Func("workers", "the `RANGE` to take a worker from, such as 16-31, or 7 (default all)", func(text string) (err error) {
		workers, err = parseRange(text)
		return err
	})
	if _, err := c.parse(flags, args, 0); err != nil {
		return err
	}
	token, guarded := os.LookupEnv("GUIDD_TOKEN")
	if token = strings.TrimSpace(token); guarded && token == "" {
		return cli.Usagef("GUIDD_TOKEN is set, but empty")
	}
	address, err := net.ResolveTCPAddr("tcp", *listen)
	if err != nil {
		return cli.Usagef("-listen: %w", err)
	}
	if workers == nil {
		// Replicas that each have a store of their own would now and then draw the same worker.
		if scheme, _ := where.split(); scheme == "file" || (where.url == nil || scheme == "sqlite") && !address.IP.IsLoopback() {
			return cli.Usagef("this store knows only this host, so give -workers a range that no other host uses, or give all hosts one -store")
		}
		workers = &[2]int64{0, 1<<layout.WorkerBits - 1}
	}
	if err := layout.CheckWorkers(workers[0], workers[1]); err != nil {
		return cli.Usagef("-workers: %w", err)
	}
	store, err := where.open(workers[0], workers[1], true)
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address) // first, so that a bad address claims no worker
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()

	signal.Ignore(syscall.SIGPIPE) // a log that has closed must not keep the worker from being released
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process
	log := slog.New(slog.NewTextHandler(c.Err, nil))
	g, err := guid.Acquire(ctx, store, guid.WithLayout(*layout), guid.WithLogger(log))
	if ctx.Err() != nil && err != nil {
		log.Info("stopped before a worker was claimed")
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(serveUntil(ctx, listener, newAPI(g, token), log), g.Close())
}

func parseRange(text string) (*[2]int64, error) {
	from, to, both := strings.Cut(text, "-")
	if !both {
		to = from
	}
	first, firstErr := strconv.ParseInt(strings.TrimSpace(from), 10, 64)
	last, lastErr := strconv.ParseInt(strings.TrimSpace(to), 10, 64)
	if firstErr != nil || lastErr != nil {
		return nil, errors.New("not a range like 16-31, or one number")
	}
	return &[2]int64{first, last}, nil
}

func newServer(h http.Handler) *http.Server {
	return &http.Server{
		Handler: h, DisableGeneralOptionsHandler: true,
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 8 << 10,
	}
}

// serveUntil serves until ctx ends, then turns unready and finishes the requests.
func serveUntil(ctx context.Context, listener net.Listener, a *api, log *slog.Logger) error {
	server := newServer(a)
	server.ErrorLog = slog.NewLogLogger(log.Handler(), slog.LevelWarn)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	log.Info("serving", "address", listener.Addr())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	a.draining.Store(true)
	log.Info("stopping")
	time.Sleep(drainTime)
	_ = listener.Close()
	time.Sleep(drainTime / 4)                 // Shutdown would drop a request that it had not yet read
	_ = server.Shutdown(context.Background()) // the time-outs bound it, and it can fail only to close the listener
	return nil
}
