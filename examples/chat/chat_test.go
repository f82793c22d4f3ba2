package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/testserver"
)

func startChat(t *testing.T) *chat {
	p, err := startPipeline(t.Context())
	require.NoError(t, err)
	c := p.newChat(t.Context())
	t.Cleanup(func() {
		assert.NoError(t, c.err)
		assert.NoError(t, p.close())
	})
	return c
}

func TestChecks(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for seconds")
	}
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) {
			var out strings.Builder
			require.NoError(t, run(&out, []check{c}))
			assert.Regexp(t, `^ok  `+c.name+` +\d+ `, out.String())
		})
	}
}

func TestWrongCountsFailTheRun(t *testing.T) {
	wrong := check{"wrong", func(p *pipeline, ctx context.Context) (string, error) { return "1 of 2", p.newChat(ctx).verdict(false) }}
	require.ErrorContains(t, run(io.Discard, []check{wrong}), "FAIL wrong: 1 of 2")
}

// The next two tests show the faults that the recipes avoid. An hour's skew makes them certain.

func TestWithoutLastSeenAReplySortsBeforeItsParent(t *testing.T) {
	c := startChat(t)
	require.NoError(t, c.restartGateway(t.Context(), &c.hosts[fast], time.Hour))
	parent := c.send(fast, c.message(0), 0)
	assert.Less(t, c.send(slow, c.message(1), 0), parent)
}

func TestAnIDCursorLosesMessages(t *testing.T) {
	c := startChat(t)
	require.NoError(t, c.restartGateway(t.Context(), &c.hosts[fast], time.Hour))
	c.send(fast, c.message(-1), 0)
	bySeq, byID, err := c.follow(30)
	require.NoError(t, err)
	assert.Equal(t, []int{31, 11}, []int{bySeq, byID})
}

func TestRedeliveryIsDroppedByThePrimaryKeyAlone(t *testing.T) {
	c := startChat(t)
	other := c.message(1)
	other.ID = c.send(slow, c.message(0), 0)
	require.NoError(t, c.store.Save(t.Context(), other))
	stored := c.stored()
	require.Len(t, stored, 1)
	assert.Equal(t, c.message(0).Body, stored[0].Body)
}

func TestBadRequestsStoreNothing(t *testing.T) {
	c := startChat(t)
	gateway := c.hosts[slow].gateway.Load()
	_, err := gateway.Send(t.Context(), c.message(0), -1)
	require.ErrorIs(t, err, errBadRequest)
	for _, m := range []Message{{}, {ClientKey: "\xff"}, {ClientKey: "k", Body: strings.Repeat("x", 1<<20)}} {
		m.Conversation = c.id
		_, err = gateway.Send(t.Context(), m, 0)
		require.ErrorIs(t, err, errBadRequest)
	}
	assert.Empty(t, c.stored())
}

func TestJunkOnATopicIsDeliveredOnce(t *testing.T) {
	c := startChat(t)
	shard := c.id.Shard(shards)
	require.NoError(t, c.broker.producer.Publish(topic(shard), []byte("junk")))
	c.send(slow, c.message(0), 0)
	assert.Zero(t, c.broker.consumers[shard].Stats().MessagesRequeued)
}

func TestMessagesSurviveSQLAndAJavaScriptClient(t *testing.T) {
	testserver.Find(t, "Node.js 26, from nodejs.org", "node")
	javaScript := func(text []byte) []byte {
		node := exec.Command("node", "-p", "JSON.stringify(JSON.parse(require('fs').readFileSync(0, 'utf8')))")
		node.Stdin = bytes.NewReader(text)
		out, err := node.Output()
		require.NoError(t, err)
		return bytes.TrimSpace(out)
	}
	c := startChat(t)
	parent, reply := c.send(fast, c.message(0), 0), c.message(1)
	reply.ReplyTo, reply.Body = &parent, "'); DROP TABLE messages; --"
	c.send(slow, reply, parent)
	stored := c.stored()
	require.Len(t, stored, 2)
	assert.Equal(t, []*guid.ID{nil, &parent}, []*guid.ID{stored[0].ReplyTo, stored[1].ReplyTo})
	assert.Equal(t, reply.Body, stored[1].Body)

	text, err := json.Marshal(stored)
	require.NoError(t, err)
	assert.Equal(t, 1, bytes.Count(text, []byte("reply_to")))
	var back []Message
	require.NoError(t, json.Unmarshal(javaScript(text), &back))
	assert.Equal(t, stored, back)

	const number = "1541815603606036481"
	assert.NotEqual(t, number, string(javaScript([]byte(number))), "a JSON number would not survive")
}
