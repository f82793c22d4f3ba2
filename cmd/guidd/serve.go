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

	"github.com/snowguid/snowguid/internal/cli"
)

const (
	claimTime    = 500 * time.Millisecond // for which the first requests queue, so that a normal start refuses none
	drainTime    = time.Second            // for load balancers and open connections to move away
	readTimeout  = 5 * time.Second
	writeTimeout = 15 * time.Second // counts the handler's time too
	// A load balancer gives 502 if it reuses a connection as we close it. Google's keep theirs for 600 s.
	idleTimeout = 620 * time.Second
)

func serve(c *console, args []string) error {
	flags := flag.NewFlagSet("guidd serve", flag.ContinueOnError)
	where, layout := locationFlags(flags), cli.LayoutFlag(flags)
	listen := flags.String("listen", "127.0.0.1:7410", "the `ADDRESS` to serve on")
	format := flags.String("log", "text", "the log's `FORMAT`: text or json")
	var workers *[2]int64
	flags.Func("workers", "the `RANGE` to take a worker from, such as 16-31, or 7 (default all)", func(text string) (err error) {
		workers, err = parseRange(text)
		return err
	})
	if _, err := c.parse(flags, args); err != nil {
		return err
	}
	log, err := c.openLog(*format)
	if err != nil {
		return err
	}
	where.log = log
	token, err := bearerToken()
	if err != nil {
		return err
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
	if now := c.clock.Now(); now.Before(layout.Epoch) || !now.Before(layout.Expires()) {
		return cli.Usagef("-layout: it lasts from %s to %s, and the clock reads %s",
			layout.Epoch.UTC().Format(time.RFC3339), layout.Expires().UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	store, err := where.resolve(workers[0], workers[1], true)
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address) // first, so that a bad address claims no worker
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()

	ctx, stop := untilSignal()
	defer stop()
	log.Info("starting", "version", version(), "store", store.label, "name", where.name, "layout", layout.String(),
		"first_worker", workers[0], "last_worker", workers[1], "token", token != "")
	s := newSupervisor(store.open, *layout, c.clock, log)
	supervised := make(chan error, 1)
	go func() {
		supervised <- s.run(ctx)
		stop()
	}()
	select {
	case <-s.started:
	case <-ctx.Done():
	case <-time.After(claimTime):
	}
	err = serveUntil(ctx, listener, newAPI(s, token), log)
	stop()
	return errors.Join(err, <-supervised, s.close())
}

// openLog returns a log on standard error. If that is JSON, so is the error that ends the command.
func (c *console) openLog(format string) (*slog.Logger, error) {
	switch format {
	case "text":
		return slog.New(slog.NewTextHandler(c.Err, nil)), nil
	case "json":
		handler := slog.NewJSONHandler(c.Err, nil)
		c.Err = slog.NewLogLogger(handler, slog.LevelError).Writer()
		return slog.New(handler), nil
	}
	return nil, cli.Usagef("-log: %q is not text or json", format)
}

// untilSignal returns a context that ends when the process is asked to stop. After that, SIGINT or
// SIGTERM ends it at once. SIGHUP does not: a closing terminal can send two, and systemd one after SIGTERM.
func untilSignal() (context.Context, context.CancelFunc) {
	signal.Ignore(syscall.SIGPIPE) // a log that has closed must not keep the worker from being released
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // outlasts stop
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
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
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: 8 << 10,
	}
}

// serveUntil serves until ctx ends, then turns unready and finishes the requests.
func serveUntil(ctx context.Context, listener net.Listener, a *api, log *slog.Logger) error {
	capped, server := newCappedListener(listener, connectionCap(), &a.crowded), newServer(a)
	server.ConnState, server.ErrorLog = capped.track, slog.NewLogLogger(log.Handler(), slog.LevelWarn)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(capped) }()
	log.Info("serving", "address", listener.Addr().String(), "max_connections", capped.limit)
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	a.draining.Store(true)
	log.Info("stopping")
	if _, err := a.supervisor.generator(); err == nil { // or else it has never been ready, and has no traffic
		time.Sleep(drainTime)
		_ = listener.Close()
		time.Sleep(drainTime / 4) // Shutdown would drop a request that it had not yet read
	}
	_ = server.Shutdown(context.Background()) // the time-outs bound it, and it can fail only to close the listener
	return nil
}
