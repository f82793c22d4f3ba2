package pool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/snowguid/snowguid/guid"
)

// Settings are what a store's options set.
type Settings struct {
	Workers      *[2]int64 // first and last, or nil for all of the layout's
	Window, Skew time.Duration
}

// Validate checks what can be checked without a layout.
func (s Settings) Validate() error {
	if w := s.Workers; w != nil && (w[0] < 0 || w[0] > w[1]) {
		return fmt.Errorf("%w: %d..%d is not a range", guid.ErrInvalidWorker, w[0], w[1])
	}
	if min(s.Window, s.Skew) <= 0 || s.Window%time.Millisecond != 0 || s.Skew%time.Millisecond != 0 {
		return fmt.Errorf("window %v and skew %v must be positive, in whole milliseconds", s.Window, s.Skew)
	}
	return nil
}

// A Pool is a [guid.ManagedStore] on a backend.
type Pool struct {
	Settings
	backend Backend
	durable DurableBackend // the same, or nil
	name    string
	// These limit the requests in flight, so that a process which starts thousands of generators
	// neither opens a connection for each nor mistakes its own queue for a slow server. They are
	// separate so that claims cannot hold up renewals.
	claims, leases chan struct{}
	abandoned      abandonedClaims
	held           atomic.Int64              // leases that have not been released
	lostToRestore  atomic.Pointer[time.Time] // when a lease was last lost to a reservation, or nil
}

// holding returns [View.Holding]. A lease that was lost to a reservation counts for one more window.
// That happens during a restore, and the claim which replaces it must not take dropped tables for a new store.
func (p *Pool) holding() bool {
	if p.held.Load() > 0 { // first, because a lease is lost before it is released
		return true
	}
	lost := p.lostToRestore.Load()
	return lost != nil && time.Since(*lost) < p.Window
}

// New returns a pool that has up to parallel claims in flight, and whose errors begin with name.
// With a Skew of 0 the backend has no clock, and each caller's stands in for it.
func New(b Backend, name string, s Settings, parallel int) *Pool {
	durable, _ := b.(DurableBackend)
	return &Pool{Settings: s, backend: b, durable: durable, name: name, claims: make(chan struct{}, parallel), leases: make(chan struct{}, parallel)}
}

// Holder names this process.
var Holder = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%.50s:%d", strings.ToValidUTF8(host, "?"), os.Getpid())
})

// do runs f once it has one of the slots, and names the store in its error.
func (p *Pool) do(ctx context.Context, slots chan struct{}, f func() error) error {
	err := ctx.Err()
	if err == nil {
		select {
		case slots <- struct{}{}:
			err = f()
			<-slots
		case <-ctx.Done():
			err = fmt.Errorf("no answer: %w", ctx.Err())
		}
	}
	if retry, ok := errors.AsType[*guid.RetryError](err); ok {
		return &guid.RetryError{After: retry.After, Err: fmt.Errorf("%s: %w", p.name, retry.Err)}
	} else if err != nil {
		return fmt.Errorf("%s: %w", p.name, err)
	}
	return nil
}

// Claim implements [guid.Store].
func (p *Pool) Claim(ctx context.Context, l guid.Layout, now time.Time) (guid.Lease, error) {
	caller := clockAt(now)
	search := Search{Last: 1<<max(l.WorkerBits, 0) - 1, Starters: p.durable != nil}
	if p.Workers != nil {
		search.First, search.Last = p.Workers[0], p.Workers[1]
	}
	var held *lease
	err := p.do(ctx, p.claims, func() error {
		if err := l.CheckWorkers(search.First, search.Last); err != nil {
			return err
		}
		layout := l.String()
		err := p.releaseAbandoned(ctx, layout, caller)
		for refused := (refusals{}); err == nil && held == nil; {
			search.Now = caller.now()
			held, err = p.tryClaim(ctx, layout, search, caller, refused)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	p.held.Add(1)
	if held.localClock {
		return held, nil
	}
	return clockLease{held}, nil
}

// tryClaim returns nil, nil if another claim got to its choice first.
func (p *Pool) tryClaim(ctx context.Context, layout string, s Search, caller callerClock, refused refusals) (*lease, error) {
	var v View
	var err error
	var mark int64
	for old := range s.Candidates(func(workers []int64) (View, bool) {
		mark = caller.now() + p.Window.Milliseconds()
		if v, err = p.read(ctx, layout, workers, caller, false); err == nil && v.Fenced != nil {
			err = v.Fenced()
		}
		return v, err == nil
	}) {
		floor := max(old.Mark, v.Fence)
		if floor > mark && p.untilLeasesExpire(&v, s) > 0 {
			break // a dead holder's worker would come free sooner
		}
		next := p.owned(old.Worker, mark, floor, TokenAfter(v.Now, old.Token))
		swapped, err := p.swap(ctx, v, old, next, refused)
		if err != nil && ctx.Err() == nil { // perhaps only the reply was lost
			after, readErr := p.backend.Read(ctx, []int64{old.Worker})
			swapped = readErr == nil && after.Records[old.Worker].Token == next.Token
		}
		if !swapped {
			if err != nil {
				p.abandoned.add(next)
			}
			return nil, err
		}
		return &lease{
			pool: p, layout: layout, floor: floor, claimed: s.Now, localClock: v.LocalClock, agreed: caller,
			record: next, confirmed: next.Mark, read: time.Now(), version: v.Version,
		}, nil
	}
	if err != nil {
		return nil, err
	}
	return nil, p.noWorkerError(&v, s)
}

// owned returns a record that this process holds.
func (p *Pool) owned(worker, mark, floor int64, token string) Record {
	return Record{Worker: worker, Exists: true, Mark: max(mark, floor), Floor: floor, Token: token, Holder: Holder(), Reach: p.Window + p.Skew}
}

// refusals counts the swaps that found a record other than the one just read.
type refusals map[Record]int

// swap is the backend's, except that it fails once it is plain that no race is the cause of its refusals.
func (p *Pool) swap(ctx context.Context, v View, old, next Record, refused refusals) (bool, error) {
	swapped, err := p.backend.Swap(ctx, v, old, next)
	if !swapped && err == nil {
		if refused[old]++; refused[old] > 4 {
			err = fmt.Errorf("writes to the record of worker %d have no effect; "+
				"look for a trigger, a row policy, or a proxy that sends reads to a replica", old.Worker)
		}
	}
	return swapped, err
}

// untilLeasesExpire returns how long it is until the lease of every holder that has died is over.
func (p *Pool) untilLeasesExpire(v *View, s Search) (wait time.Duration) {
	for _, r := range v.Records {
		if s.First <= r.Worker && r.Worker <= s.Last && state(v, &r) == guid.WorkerHeld {
			wait = max(wait, time.Duration(r.Mark-v.Now+1)*time.Millisecond)
		}
	}
	return min(wait, 2*(p.Window+p.Skew)) // a longer window than ours, or a bad record, is not waited out
}

func (p *Pool) noWorkerError(v *View, s Search) error {
	err := fmt.Errorf("%w among %d..%d", guid.ErrNoWorker, s.First, s.Last)
	for _, r := range v.Records {
		if r.Worker < s.First || r.Worker > s.Last || r.Mark == Forever {
			continue
		}
		if r.Damaged {
			err = fmt.Errorf("%w; the record of worker %d is damaged, and needs a reset", err, r.Worker)
			break
		}
		if v.markTooFarAhead(&r) {
			err = fmt.Errorf("%w; worker %d may have issued IDs with times up to %s, which is %v ahead: "+
				"if the clock is behind, correct it; a forced reset could repeat those IDs", err, r.Worker, stamp(time.UnixMilli(r.Mark)), millis(r.Mark-v.Now))
			break
		}
	}
	if wait := p.untilLeasesExpire(v, s); wait > 0 {
		return &guid.RetryError{After: wait, Err: err}
	}
	return err
}

// read returns a view that a write may rest on, and opens the store first if it must.
// Unless anySkew is set, nothing is written before the clocks have agreed.
// A view that comes with an error is still what the server showed.
func (p *Pool) read(ctx context.Context, layout string, workers []int64, caller callerClock, anySkew bool) (View, error) {
	for opened := false; ; opened = true {
		v, skewErr, err := p.compare(ctx, workers, caller)
		switch {
		case err != nil:
			return v, err
		case v.Layout != "" && v.Layout != layout:
			return v, fmt.Errorf("%w: the store records %.200q, not %q", guid.ErrInvalidLayout, v.Layout, layout)
		case v.Unusable != nil:
			return v, v.Unusable
		case skewErr != nil && !anySkew:
			return v, skewErr
		case v.Ready:
			return v, nil
		case opened:
			return v, &guid.RetryError{Err: errors.New("the store was lost again as soon as it was made")}
		}
		if err := p.backend.Open(ctx, v, layout); err != nil {
			return v, err
		}
	}
}
