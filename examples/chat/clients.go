package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/snowguid/snowguid/guid"
)

const slow, fast = 0, 2 // hosts

// A chat is one conversation, and the clients in it. It remembers their errors, so that a check
// reads as a story and asks for its verdict at the end.
type chat struct {
	*pipeline
	ctx context.Context
	id  guid.ID

	mu  sync.Mutex
	err error
}

func (p *pipeline) newChat(ctx context.Context) *chat {
	c := &chat{pipeline: p, ctx: ctx}
	c.id, c.err = p.hosts[1].gateway.Load().ids.Next(ctx)
	return c
}

func (c *chat) note(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = errors.Join(c.err, err)
}

func (c *chat) verdict(ok bool) error {
	if !ok {
		c.note(errors.New("the counts are wrong"))
	}
	return c.err
}

func (c *chat) message(n int) Message {
	return Message{Conversation: c.id, Sender: "client", ClientKey: fmt.Sprint(c.id, "/", n), Body: fmt.Sprint("message ", n)}
}

// send acts as a client does: while a gateway is down, it retries with the same key.
func (c *chat) send(host int, m Message, lastSeen guid.ID) guid.ID {
	for ; ; time.Sleep(time.Millisecond) {
		id, err := c.hosts[host].gateway.Load().Send(c.ctx, m, lastSeen)
		if !errors.Is(err, guid.ErrClosed) {
			c.note(err)
			return id
		}
	}
}

// traffic sends n messages through all the gateways at once, and returns their acknowledgements.
// It calls before ahead of each.
func (c *chat) traffic(n int, before func(i int)) []guid.ID {
	acks := make([]guid.ID, n)
	together(len(c.hosts), func(host int) {
		for i := host; i < n; i += len(c.hosts) {
			before(i)
			acks[i] = c.send(host, c.message(i), 0)
		}
	})
	return acks
}

// stored returns the whole conversation, in the order of its commits.
func (c *chat) stored() []Message {
	messages, err := c.store.Since(c.ctx, c.id, 0)
	c.note(err)
	return messages
}

func (c *chat) delivered(n int) []delivery {
	deliveries, err := c.awaitDeliveries(c.ctx, c.id, n)
	c.note(err)
	return deliveries
}

func together(n int, f func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { f(i) })
	}
	wg.Wait()
}

func count[T any](items []T, match func(T) bool) (n int) {
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}

func idsOf(messages []Message) (ids []guid.ID) {
	for _, m := range messages {
		ids = append(ids, m.ID)
	}
	return ids
}
