package main

import (
	"container/list"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxConnections   = 16_384 // bounds memory where descriptors are plentiful
	spareDescriptors = 128    // for the store, DNS and /metrics
	// A connection that has been idle for less than minIdle is likely to have a request on its way.
	minIdle = 250 * time.Millisecond
)

// connectionCap leaves the process enough descriptors to renew its lease.
func connectionCap() int {
	limit := descriptorLimit()
	return int(min(limit-min(spareDescriptors, limit/2), maxConnections))
}

// A cappedListener keeps at most limit connections open. It makes room for a new one by closing the
// one that has been idle longest, so that idle clients cannot lock out probes or other clients.
type cappedListener struct {
	net.Listener
	limit   int
	crowded *atomic.Bool // set while a new connection waits, so that answers tell busy clients to hang up

	mu    sync.Mutex
	open  map[net.Conn]*list.Element
	order list.List // of *connection, by when each last became idle
}

type connection struct {
	net.Conn
	idleSince time.Time // zero during a request, which begins once its header has been read
}

func newCappedListener(l net.Listener, limit int, crowded *atomic.Bool) *cappedListener {
	return &cappedListener{Listener: l, limit: limit, crowded: crowded, open: map[net.Conn]*list.Element{}}
}

// Accept waits for room. The server's time-outs bound that, even after Close.
func (l *cappedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	for !l.admit(conn) {
		if idle := l.takeIdlest(); idle != nil {
			_ = idle.Close()
		} else {
			l.crowded.Store(true)
			time.Sleep(time.Millisecond)
		}
	}
	l.crowded.Store(false)
	return conn, nil
}

func (l *cappedListener) admit(conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.open) == l.limit {
		return false
	}
	l.open[conn] = l.order.PushBack(&connection{conn, time.Now()})
	return true
}

// takeIdlest stops counting the connection that has been idle longest, if that is minIdle or more, and returns it.
func (l *cappedListener) takeIdlest() net.Conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	for e := l.order.Front(); e != nil; e = e.Next() {
		c := e.Value.(*connection)
		if c.idleSince.IsZero() {
			continue
		}
		if time.Since(c.idleSince) < minIdle {
			break
		}
		l.forgetLocked(c.Conn)
		return c.Conn
	}
	return nil
}

// track is the server's ConnState.
func (l *cappedListener) track(conn net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch e := l.open[conn]; {
	case e == nil: // Accept has closed it
	case state == http.StateActive:
		e.Value.(*connection).idleSince = time.Time{}
	case state == http.StateIdle:
		e.Value.(*connection).idleSince = time.Now()
		l.order.MoveToBack(e)
	case state == http.StateClosed:
		l.forgetLocked(conn)
	}
}

func (l *cappedListener) forgetLocked(conn net.Conn) {
	l.order.Remove(l.open[conn])
	delete(l.open, conn)
}
