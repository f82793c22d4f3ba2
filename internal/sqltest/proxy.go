package sqltest

import (
	"bytes"
	"context"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Proxy is an address that leads to one server or another, over a network that can fail.
type Proxy struct {
	Addr   string
	Silent atomic.Bool  // accept requests, and pass none on
	Lost   atomic.Int64 // replies so far

	server atomic.Pointer[Server]
	lose   atomic.Pointer[[]byte]
}

// NewProxy returns a proxy to s, which closes its connections when the test ends.
func NewProxy(tb testing.TB, s *Server) *Proxy {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	ctx, cancel := context.WithCancel(context.Background())
	tb.Cleanup(func() { cancel(); _ = l.Close() })
	p := &Proxy{Addr: l.Addr().String()}
	p.Point(s)
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			go p.relay(ctx, client)
		}
	}()
	return p
}

// Point sends new connections to s. Open ones stay where they are, as after a change in DNS.
func (p *Proxy) Point(s *Server) { p.server.Store(s) }

// LoseReply lets the server run the next request that contains text, and hangs up in place of the reply.
func (p *Proxy) LoseReply(text string) { p.lose.Store(new([]byte(text))) }

// relay relies on a request being small enough for one read.
func (p *Proxy) relay(ctx context.Context, client net.Conn) {
	hangUp := func() { _ = client.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	server, err := net.Dial("tcp", p.server.Load().Addr)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	var doomed atomic.Bool
	go func() {
		defer hangUp()
		buf := make([]byte, 16<<10)
		for n, err := server.Read(buf); err == nil && !doomed.Load(); n, err = server.Read(buf) {
			_, _ = client.Write(buf[:n])
		}
	}()
	buf := make([]byte, 16<<10)
	for n, err := client.Read(buf); err == nil; n, err = client.Read(buf) {
		if p.Silent.Load() {
			continue
		}
		if text := p.lose.Load(); text != nil && bytes.Contains(buf[:n], *text) && p.lose.CompareAndSwap(text, nil) {
			doomed.Store(true)
			p.Lost.Add(1)
		}
		_, _ = server.Write(buf[:n])
	}
}
