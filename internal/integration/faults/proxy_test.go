//go:build unix

package faults

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A proxy stands between clients and one of the test's Redis servers.
type proxy struct {
	addr, server string
	silent       atomic.Bool  // accept, and never answer
	loseEvery    atomic.Int64 // drop the connection instead of each n-th script's reply
	lost         atomic.Int64

	mu      sync.Mutex
	scripts [][]byte // every script request, to replay
}

func newProxy(t *testing.T, server string) *proxy {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	p := &proxy{addr: l.Addr().String(), server: server}
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			go p.relay(client)
		}
	}()
	return p
}

// relay relies on each request and reply being small enough for one read.
func (p *proxy) relay(client net.Conn) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", p.server)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	var lose atomic.Bool
	go func() {
		defer func() { _ = client.Close() }()
		buf := make([]byte, 64<<10)
		for n, err := server.Read(buf); err == nil && !lose.Load(); n, err = server.Read(buf) {
			_, _ = client.Write(buf[:n])
		}
	}()
	buf := make([]byte, 64<<10)
	for n, err := client.Read(buf); err == nil; n, err = client.Read(buf) {
		if p.silent.Load() {
			continue
		}
		if bytes.Contains(buf[:n], []byte("evalsha")) && p.record(buf[:n]) {
			lose.Store(true)
			p.lost.Add(1)
		}
		_, _ = server.Write(buf[:n])
	}
}

// record keeps a request, and says whether its reply is to be lost.
func (p *proxy) record(request []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.scripts = append(p.scripts, bytes.Clone(request))
	every := int(p.loseEvery.Load())
	return every > 0 && len(p.scripts)%every == 0
}

func (p *proxy) latest() []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	return bytes.Join(p.scripts[max(0, len(p.scripts)-50):], nil)
}

// replay delivers the latest script requests again, late.
func (p *proxy) replay(t *testing.T) {
	requests := p.latest()
	require.NotEmpty(t, requests)
	server, err := net.Dial("tcp", p.server)
	require.NoError(t, err)
	_, err = server.Write(append(requests, "QUIT\r\n"...))
	require.NoError(t, err)
	_, err = io.Copy(io.Discard, server)
	require.NoError(t, err)
	require.NoError(t, server.Close())
}
