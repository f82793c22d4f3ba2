package main

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/snowguid/snowguid/guid"
)

// A Message is what clients, NSQ and the database exchange.
type Message struct {
	ID           guid.ID  `json:"id"` // given by a gateway
	Conversation guid.ID  `json:"conversation"`
	Seq          int64    `json:"seq"` // given at commit: 1, 2, 3... in each conversation
	Sender       string   `json:"sender"`
	ClientKey    string   `json:"client_key"` // unique among all its sender's messages, and the same in each retry
	ReplyTo      *guid.ID `json:"reply_to,omitempty"`
	Body         string   `json:"body"`
}

// maxSize keeps a message, however JSON escapes it, under nsqd's limit of 1 MiB.
const maxSize = 64 << 10

// errBadRequest marks a failure that is the client's own, and no reason to take the gateway out of service.
var errBadRequest = errors.New("bad request")

// A Gateway accepts messages from clients.
type Gateway struct {
	ids    *guid.GUID
	broker *Broker
	store  *Store
}

// Send stamps and publishes m, and acknowledges it with the ID under which it is stored.
// lastSeen is the largest ID that the sender had seen, or 0.
func (g *Gateway) Send(ctx context.Context, m Message, lastSeen guid.ID) (guid.ID, error) {
	if m.ClientKey == "" {
		return 0, fmt.Errorf("%w: the message has no client key", errBadRequest)
	}
	if text := m.Sender + " " + m.ClientKey + " " + m.Body; len(text) > maxSize || !utf8.ValidString(text) {
		return 0, fmt.Errorf("%w: the message is not UTF-8 of at most %d bytes", errBadRequest, maxSize)
	}
	id, err := g.ids.NextAfter(ctx, lastSeen)
	if errors.Is(err, guid.ErrFutureID) || errors.Is(err, guid.ErrInvalidID) {
		return 0, fmt.Errorf("%w: %w", errBadRequest, err)
	} else if err != nil {
		return 0, err
	}
	m.ID = id
	if err := g.broker.Publish(m); err != nil {
		return 0, err
	}
	return g.store.Await(ctx, m.Sender, m.ClientKey) // for a retry, that is not id
}
