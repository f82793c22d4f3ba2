package guid

import (
	"context"
	"errors"
	"reflect"
	"sync"

	"github.com/benbjohnson/clock"
)

// NewGUID returns a generator for a worker number that you assign. No other process may use that
// number at the same time. Nothing is stored, so IDs can repeat if the process restarts while the
// clock is behind its last ID. [Acquire] has neither risk.
//
// It is safe to make several generators for one worker in a process: if they have the same layout and
// clock, they share one sequence. Those that are open together must agree on [WithMaxDrift] and
// [WithMaxForwardJump].
//
// Until it is closed, the generator reads its clock every two seconds, to notice steps. It uses a
// timer for that, and keeps no goroutine. If it is closed while it doubts a step forward, the timer
// runs on for the rest of that minute.
func NewGUID(worker int64, opts ...Option) (*GUID, error) {
	set, err := newSettings(opts)
	if err != nil {
		return nil, err
	}
	if err := set.layout.checkWorkers(worker, worker); err != nil {
		return nil, err
	}
	seq := sharedSequencer(worker, set)
	if err := seq.addSibling(worker, set.tolerance); err != nil {
		return nil, err
	}
	return newHandle(seq, set), nil
}

// Acquire returns a generator whose worker number comes from s. Call it once when the process starts,
// share the generator, and close it at exit. Its IDs are unique through crashes, restarts and clock
// faults.
//
// The generator holds its worker on a lease, which it renews in the background, so that a call does
// no I/O. If it loses the worker, it takes another by itself. ctx bounds only the call to Acquire.
//
// Acquire normally takes milliseconds. It waits, and logs why, in two cases:
//
//   - The store grants no worker for a while. After a restore or a failover that lasts 12 seconds.
//   - The worker's last lease has not run out yet. If that would take longer than the store's window
//     plus MaxWait, Acquire returns a [*RollbackError] instead.
//
// If all the store's workers are in use, it returns [ErrNoWorker]. With SQL or Redis it first waits for
// up to one window, two minutes by default in SQL, in case a worker comes free.
func Acquire(ctx context.Context, s Store, opts ...Option) (*GUID, error) {
	set, err := newSettings(opts)
	if err != nil {
		return nil, err
	}
	if isNil(reflect.ValueOf(s)) {
		return nil, errors.New("guid: Acquire: the store is nil")
	}
	set.acquired = true
	seq := newSequencer(set)
	k := &keeper{settings: set, store: s, seq: seq}
	if err := k.claim(ctx); err != nil {
		return nil, err
	}
	seq.addHandle()
	g := newHandle(seq, set)
	g.keeper = k
	k.start()
	return g, nil
}

func newHandle(seq *sequencer, set *settings) *GUID {
	g := &GUID{
		seq: seq, maxWait: set.maxWait, waitLimit: waitLimit(set.maxWait, seq.layout.Tick),
		closed: make(chan struct{}), lobby: newLobby(&seq.layout, set.maxDrift),
	}
	g.usable.Store(true)
	return g
}

// registry holds NewGUID's sequencers. None is ever dropped: its last tick is all that keeps the
// next generator of that worker from repeating IDs.
var registry = struct {
	sync.Mutex
	sequencers map[sequenceKey]*sequencer
}{sequencers: map[sequenceKey]*sequencer{}}

type sequenceKey struct {
	worker int64
	space  Layout // canonical
	clock  clock.Clock
}

func sharedSequencer(worker int64, set *settings) *sequencer {
	key := sequenceKey{worker, set.layout.canonical(), set.clock}
	registry.Lock()
	defer registry.Unlock()
	s := registry.sequencers[key]
	if s == nil {
		s = newSequencer(set)
		registry.sequencers[key] = s
	}
	return s
}
