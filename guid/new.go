package guid

import (
	"context"
	"errors"
	"reflect"
	"sync"

	"github.com/benbjohnson/clock"
)

// NewGUID returns a generator for a worker number that no other process is using.
//
// Generators in one process with the same worker, ID space and clock share one sequence for the
// life of the process, so making several is safe. Those that are open together must agree on
// [WithMaxDrift] and [WithMaxForwardJump]. NewGUID starts no goroutine.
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

// Acquire returns a generator whose worker number comes from s. Its IDs are unique through crashes,
// restarts, pauses and clock faults. It renews its reservation in the background, so that a call
// does no I/O, and takes another worker by itself if it loses this one. Close it when done.
//
// Acquire waits if the store asks it to, and at most the store's window plus MaxWait for an earlier
// holder's mark. A mark that is further ahead is a [*RollbackError], and a store whose workers are
// all in use is [ErrNoWorker]. ctx bounds this call only.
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
