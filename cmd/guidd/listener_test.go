//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A keptConn is a client's connection that it never closes by itself.
type keptConn struct {
	net.Conn
	answers *bufio.Reader
}

func keep(t *testing.T, p *process) keptConn {
	conn, err := p.dial()
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return keptConn{conn, bufio.NewReader(conn)}
}

const wholeRequest = "POST /v1/ids HTTP/1.1\r\nHost: x\r\n\r\n"

// send writes text, and reads an answer.
func (c keptConn) send(text string) error {
	if _, err := io.WriteString(c, text); err != nil {
		return err
	}
	response, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestIdleConnectionsLeaveRoomForProbesAndTheStore(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	p := start(t, "SH=ulimit -n 1024")
	conns := make([]keptConn, 1100)
	for i := range conns {
		conns[i] = keep(t, p)
		require.NoError(t, conns[i].send(wholeRequest))
		if i%100 == 0 {
			require.NoError(t, conns[0].send(wholeRequest), "the oldest connection is in use, so it stays")
		}
	}
	assert.Equal(t, http.StatusOK, p.ask(t, "GET /healthz").status)
	p.awaitRenewal(t)
	assert.Zero(t, p.metric(t, "guidd_renewal_failures_total"))
	require.Error(t, conns[1].send(wholeRequest), "the one that was idle longest has gone")
	require.NoError(t, conns[len(conns)-1].send(wholeRequest))
}

func TestSilentConnectionsGiveWayAndOpenRequestsDoNot(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	p := start(t, "SH=ulimit -n 64")
	open := keep(t, p)
	require.NoError(t, open.send("POST /v1/ids HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\nExpect: 100-continue\r\n\r\n"))
	for range 70 {
		keep(t, p)
	}
	assert.Equal(t, http.StatusOK, p.ask(t, "GET /healthz").status)
	require.NoError(t, open.send("0\r\n\r\n"), "it is within its time-out only if the silent ones did not use up theirs")
}

func TestBusyClientsTakeTurnsAtTheCap(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	p := start(t, "SH=ulimit -n 64")
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	var served atomic.Int64
	const many = 80
	for range many {
		clients.Go(func() {
			client := &http.Client{Transport: new(http.Transport)}
			defer client.CloseIdleConnections()
			for first := true; ctx.Err() == nil; time.Sleep(minIdle / 25) {
				if _, _, err := p.fetchSpans(client, 1, nil); err == nil && first {
					first = false
					served.Add(1)
				}
			}
		})
	}
	require.Eventually(t, func() bool { return served.Load() == many }, 20*time.Second, 10*time.Millisecond)
}
