//go:build unix

package faults

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// A cable is an address that leads to one of the test's servers, and can be moved or pulled out.
type cable struct {
	addr, port string

	mu      sync.Mutex
	server  string
	plugged context.Context // ends the connections to server
	unplug  context.CancelFunc
}

func newCable(t *testing.T, server string) *cable {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	c := &cable{addr: l.Addr().String(), unplug: func() {}}
	_, c.port, err = net.SplitHostPort(c.addr)
	require.NoError(t, err)
	c.plug(server)
	t.Cleanup(func() { c.cut(); _ = l.Close() })
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			go c.relay(client)
		}
	}()
	return c
}

// plug drops every connection, and sends new ones to server.
func (c *cable) plug(server string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unplug()
	c.server = server
	c.plugged, c.unplug = context.WithCancel(context.Background())
}

// cut drops every connection until the next plug.
func (c *cable) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unplug()
}

func (c *cable) relay(client net.Conn) {
	defer func() { _ = client.Close() }()
	c.mu.Lock()
	plugged, addr := c.plugged, c.server
	c.mu.Unlock()
	server, err := new(net.Dialer).DialContext(plugged, "tcp", addr)
	if err != nil {
		return
	}
	hangUp := func() { _ = server.Close() }
	defer context.AfterFunc(plugged, hangUp)()
	go func() { _, _ = io.Copy(server, client); hangUp() }()
	_, _ = io.Copy(client, server)
}
