package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
	"github.com/snowguid/snowguid/guid/redisstore"
	"github.com/snowguid/snowguid/internal/cli"
	"github.com/snowguid/snowguid/internal/redisclient"
)

// A source is where the worker number comes from. Flags that were not given are nil.
type source struct {
	worker       *int64
	state, redis *string
	layout       *guid.Layout
}

func sourceFlags(flags *flag.FlagSet) *source {
	s := &source{layout: cli.LayoutFlag(flags)}
	flags.Func("worker", "use worker `N`; without -state or -redis, you vouch that nobody else does\n"+
		"(default: a free one, from snowguid/ in your configuration directory)", func(text string) error {
		n, err := strconv.ParseInt(text, 10, 64)
		s.worker = &n
		return err
	})
	flags.Func("state", "take a worker from the directory `DIR`", func(dir string) error { s.state = &dir; return nil })
	flags.Func("redis", "take a worker from the Redis at `URL`, such as redis://localhost:6379",
		func(address string) error { s.redis = &address; return nil })
	return s
}

// use opens a generator, calls f with it, and closes it.
func (s *source) use(ctx context.Context, log *slog.Logger, f func(*guid.GUID) error) error {
	l := *s.layout
	first, last := int64(0), int64(1)<<l.WorkerBits-1
	if s.worker != nil {
		first, last = *s.worker, *s.worker
	}
	err := l.CheckWorkers(first, last)
	if err != nil {
		return cli.UsageError{Err: err}
	}

	var store guid.Store
	switch {
	case s.state != nil && s.redis != nil:
		err = errors.New("give -state or -redis, not both")
	case s.state != nil && strings.Contains(*s.state, "://"):
		err = errors.New("-state takes a directory; for a URL, use -redis")
	case s.state != nil:
		store, err = filestore.New(*s.state, first, last)
	case s.redis != nil:
		var client *redis.Client
		if client, err = redisclient.FromURL(*s.redis); err != nil {
			return cli.Usagef("-redis %w", err)
		}
		defer func() { _ = client.Close() }()
		store, err = redisstore.New(client, "demo:"+cli.LayoutName(l), redisstore.WithWorkers(first, last))
	case s.worker == nil:
		var dir string
		if dir, err = cli.StoreDir(cli.LayoutName(l)); err != nil {
			return fmt.Errorf("%w; give -state DIR or -worker N", err)
		}
		store, err = filestore.New(dir, first, last)
	}
	if err != nil {
		return cli.UsageError{Err: err}
	}

	var g *guid.GUID
	if store == nil {
		g, err = guid.NewGUID(first, guid.WithLayout(l))
	} else {
		g, err = guid.Acquire(ctx, store, guid.WithLayout(l), guid.WithLogger(log))
	}
	if err != nil {
		return err
	}
	return errors.Join(f(g), g.Close())
}
