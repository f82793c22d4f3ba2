package guid

import (
	"context"
	"sync"
	"time"
)

const (
	heartbeat = 50 * time.Millisecond
	minFreeze = 5 * heartbeat // a longer gap between heartbeats means that the process did not run
)

// An outageTimer measures how long a store has gone without answering. It starts again after the
// process has been frozen, as a serverless function is: that time says nothing about the store.
type outageTimer struct {
	mu          sync.Mutex
	running     bool
	since, beat time.Duration // realTime
}

// start runs the timer until stop is called.
func (o *outageTimer) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	o.setRunning(true)
	go func() {
		for sleep(ctx, nil, heartbeat) == nil {
			o.elapsed()
		}
	}()
	return func() { cancel(); o.setRunning(false) }
}

func (o *outageTimer) setRunning(running bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.running, o.since, o.beat = running, realTime(), realTime()
}

// restart counts from now, because the store has answered or has not been asked.
func (o *outageTimer) restart() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.since = realTime()
}

// elapsed returns the length of the outage, or 0. It is also the heartbeat.
func (o *outageTimer) elapsed() time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := realTime()
	if !o.running || now-o.beat > minFreeze {
		o.since = now
	}
	o.beat = now
	return now - o.since
}
