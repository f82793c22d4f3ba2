package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/nsqio/go-nsq"
	"github.com/nsqio/nsq/nsqd"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
)

const (
	nsqNode = 431
	skew    = 25 * time.Millisecond
)

// A pipeline is the whole system in one process, with its files in a temporary directory.
type pipeline struct {
	hosts   [3]host // their clocks are skew behind, right, and skew ahead
	workers guid.Store
	broker  *Broker
	store   *Store
	undo    []func() error

	mu         sync.Mutex
	deliveries []delivery
}

// A host runs a gateway, on a wall clock with an error of its own.
type host struct {
	clock.Clock
	offset  atomic.Int64
	gateway atomic.Pointer[Gateway]
}

func (h *host) Now() time.Time       { return h.Clock.Now().Add(time.Duration(h.offset.Load())) }
func (h *host) step(d time.Duration) { h.offset.Add(int64(d)) }

// A delivery is a record of what a consumer was given.
type delivery struct {
	Message
	shard   int
	nsqID   string
	nsqTime time.Time
}

func startPipeline(ctx context.Context) (*pipeline, error) {
	p := &pipeline{}
	if err := p.start(ctx); err != nil {
		return nil, errors.Join(err, p.close())
	}
	return p, nil
}

func (p *pipeline) start(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "chat")
	if err != nil {
		return err
	}
	p.undo = append(p.undo, func() error { return os.RemoveAll(dir) })
	if p.store, err = OpenStore(ctx, filepath.Join(dir, "chat.db")); err != nil {
		return err
	}
	p.undo = append(p.undo, p.store.db.Close)
	if err := p.startNSQ(ctx, dir); err != nil {
		return err
	}
	if p.workers, err = filestore.New(filepath.Join(dir, "workers"), 0, int64(len(p.hosts)-1)); err != nil {
		return err
	}
	for i := range p.hosts {
		h := &p.hosts[i]
		h.Clock = clock.New()
		h.step(time.Duration(i-1) * skew)
		if err := p.startGateway(ctx, h); err != nil {
			return err
		}
		p.undo = append(p.undo, func() error { return h.gateway.Load().ids.Close() })
	}
	return nil
}

func (p *pipeline) startGateway(ctx context.Context, h *host) error {
	ids, err := guid.Acquire(ctx, p.workers, guid.WithClock(h), guid.WithLogger(slog.New(slog.DiscardHandler)))
	if err == nil {
		h.gateway.Store(&Gateway{ids, p.broker, p.store})
	}
	return err
}

// restartGateway steps the host's clock while its gateway is down.
func (p *pipeline) restartGateway(ctx context.Context, h *host, step time.Duration) error {
	err := h.gateway.Load().ids.Close()
	h.step(step)
	return errors.Join(err, p.startGateway(ctx, h))
}

func (p *pipeline) startNSQ(ctx context.Context, dir string) error {
	options := nsqd.NewOptions()
	options.ID, options.DataPath, options.LogLevel = nsqNode, dir, nsqd.LOG_FATAL
	options.TCPAddress, options.HTTPAddress, options.HTTPSAddress = "127.0.0.1:0", "", ""
	options.QueueScanRefreshInterval = 100 * time.Millisecond // finds new channels' requeued messages sooner
	server, err := nsqd.New(options)
	if err != nil {
		return err
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Main() }()
	p.undo = append(p.undo, func() error { server.Exit(); return <-stopped })

	if p.broker, err = NewBroker(server.RealTCPAddr().String()); err != nil {
		return err
	}
	p.undo = append(p.undo, func() error { p.broker.Close(); return nil })
	for shard := range shards {
		err = errors.Join(err, p.broker.Consume(shard, func(d *nsq.Message, m Message) error {
			p.mu.Lock()
			defer p.mu.Unlock()
			if err := p.store.Save(ctx, m); err != nil {
				return err
			}
			p.deliveries = append(p.deliveries, delivery{m, shard, string(d.ID[:]), time.Unix(0, d.Timestamp)})
			if m.Body == requeueOnce && d.Attempts == 1 {
				d.RequeueWithoutBackoff(0)
			}
			return nil
		}))
	}
	return err
}

// requeueOnce is a body that has the consumer act as if it had died between its commit and its FIN.
const requeueOnce = "deliver me twice"

// awaitDeliveries returns the deliveries of a conversation once there are n.
func (p *pipeline) awaitDeliveries(ctx context.Context, conversation guid.ID, n int) ([]delivery, error) {
	for ; ; time.Sleep(time.Millisecond) {
		p.mu.Lock()
		found := slices.DeleteFunc(slices.Clone(p.deliveries), func(d delivery) bool { return d.Conversation != conversation })
		p.mu.Unlock()
		if len(found) >= n || ctx.Err() != nil {
			return found, ctx.Err()
		}
	}
}

func (p *pipeline) close() (err error) {
	for _, undo := range slices.Backward(p.undo) {
		err = errors.Join(err, undo())
	}
	return err
}
