package guid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/benbjohnson/clock"
)

// A sequencer is the state of one worker's sequence, behind one or more GUID handles.
// Only the methods in this file touch mu and what it guards. Those named ...Locked need it held.
type sequencer struct {
	open   atomic.Pointer[openTick] // written under mu; nil whenever the queue is not empty
	clock  clock.Clock
	origin time.Time // monotonic readings count from here
	layout Layout
	step   ID            // between successive IDs of a tick
	prompt chan struct{} // asks the keeper, if there is one, to renew now

	mu sync.Mutex
	tolerance
	worker      int64    // -1 until one is assigned
	last        position // never moves back; while a tick is open, that has the current count
	reservation reservation
	handles     int // open ones
	queue       queue
	watch       clockWatch

	issued                 uint64 // lacks the IDs of the open tick
	waits, renewalFailures uint64
}

// A reservation is how far a store lets a sequencer go.
type reservation struct {
	tick  int64     // the highest that may be used; durable before it is set
	until time.Time // the mark
	err   error     // why it cannot be renewed at present, or nil
}

func newSequencer(set *settings) *sequencer {
	s := &sequencer{clock: set.clock, origin: set.clock.Now(), layout: set.layout, prompt: make(chan struct{}, 1)}
	s.layout.Epoch = s.layout.start(0)
	_, shift := s.layout.shifts()
	s.step = 1 << shift
	s.tolerance, s.worker, s.last = set.tolerance, -1, position{-1, s.layout.perTick()}
	s.reservation.tick = s.layout.ticks()
	s.watch = newClockWatch(s.clock, s.origin, &s.layout)
	return s
}

// What calls use.

// current returns the open tick if it is valid now, or else nil. It takes no lock.
func (s *sequencer) current() *openTick {
	t := s.open.Load()
	if t == nil {
		return nil
	}
	if now := s.clock.Since(s.origin); now < t.from || now >= t.until {
		return nil
	}
	return t
}

// arrive settles a call if that takes no waiting, or else queues it and returns its waiter.
func (s *sequencer) arrive(ctx context.Context, want int64, maxGap, maxWait time.Duration) (*waiter, outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.current().take(want); r.count > 0 { // another caller has just opened the tick
		return nil, outcome{run: r}
	}
	s.sealLocked()
	now, err := s.watch.look(s.last.tick, s.tolerance)
	if err != nil {
		return nil, outcome{err: err}
	}
	v, err := s.serveLocked(now)
	if err != nil {
		return nil, outcome{err: err}
	}
	if v.ready() {
		r := s.grantLocked(v.next, want)
		s.openLocked(now)
		return nil, outcome{run: r}
	}
	p := newPatience(ctx, maxGap, maxWait, s.layout.Tick)
	now.real = p.began // the call has not waited yet
	if err := p.check(v, now); err != nil {
		return nil, outcome{err: err}
	}
	if s.queue.empty() {
		s.waits++
	}
	w := &waiter{patience: p, want: want, turn: make(chan outcome, 2)}
	s.queue.push(w)
	return w, outcome{}
}

// tend serves the queue and fails those who can wait no longer.
// It reports whether the lookout is still waiting, and for how long.
func (s *sequencer) tend(lookout *waiter) (wait time.Duration, waiting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queue.lookout != lookout {
		return 0, false
	}
	var v verdict
	now, err := s.watch.lookWaiting(s.last.tick, s.tolerance)
	if err == nil {
		v, err = s.serveLocked(now)
	}
	switch {
	case s.queue.empty():
		s.openLocked(now)
	case err != nil:
		s.queue.dismiss(func(*waiter) error { return err })
	// Nobody gives up on a used-up sequence while the clock moves, so load alone costs no scan.
	case v.fault != nil || now.still > s.layout.Tick:
		s.queue.dismiss(func(w *waiter) error { return w.check(v, now) })
	}
	return v.wait, s.queue.lookout == lookout
}

// abandon takes w out of the queue with err, unless it has just been settled.
func (s *sequencer) abandon(w *waiter, err error) outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queue.remove(w) {
		return outcome{err: err}
	}
	out := <-w.turn
	if out.lookout {
		out = <-w.turn
	}
	return out
}

// judgeAfter says how long it is until the next ID would exceed prev.
// It leaves the open tick and the queue alone.
func (s *sequencer) judgeAfter(prev ID, p *patience, first bool) (verdict, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := &s.layout
	now, err := s.watch.lookWaiting(s.last.tick, s.tolerance)
	if err != nil {
		return verdict{}, err
	}
	own, err := decide(l, s.maxDrift, s.positionLocked(), now)
	if err != nil || l.pack(own.next.tick, s.worker, own.next.used) > prev {
		return verdict{}, err
	}
	if own.fault != nil { // a long rollback here is not the fault of whoever sent prev
		if err := p.check(own, now); err != nil {
			return verdict{}, err
		}
	}
	tick := min(l.tickOf(prev), l.ticks())
	if tick < l.ticks() && l.pack(tick, s.worker, 0) <= prev {
		tick++
	}
	if tick == l.ticks() {
		return verdict{}, fmt.Errorf("%w: the layout ends before it passes %d", ErrFutureID, prev)
	}
	v := verdict{wait: l.offset(tick) - now.elapsed}
	v.fault = fmt.Errorf("%w: %d is %v ahead of the clock", ErrFutureID, prev, v.wait)
	if err := p.check(v, now); err != nil {
		return verdict{}, err
	}
	if first {
		s.waits++
	}
	return v, nil
}

// What handles use.

// join counts a new handle from NewGUID. One that has no open sibling may change the tolerance.
func (s *sequencer) join(worker int64, t tolerance) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case t == s.tolerance && s.worker == worker:
	case s.handles > 0:
		return fmt.Errorf("guid: worker %d is already open with WithMaxDrift(%v) and WithMaxForwardJump(%v, %v)",
			s.worker, s.maxDrift, s.jumpLimit, s.jumpHold)
	default:
		floor := s.restartFloor(t.maxDrift)
		if floor == s.layout.ticks() {
			return fmt.Errorf("%w: WithMaxDrift(%v) reaches past %s", ErrTimeOverflow, t.maxDrift, stamp(s.layout.Expires()))
		}
		s.sealLocked()
		if floor >= s.last.tick {
			s.assignLocked(worker, floor)
		}
		s.tolerance = t
	}
	s.handles++
	return nil
}

// restartFloor returns the highest tick that an earlier process on this clock can have used, or -1.
func (s *sequencer) restartFloor(maxDrift time.Duration) int64 {
	l := &s.layout
	if s.clock != systemClock || !s.origin.Before(l.Expires()) {
		return -1
	}
	return l.tickAt(l.elapsed(s.origin.Add(maxDrift)))
}

// leave undoes join.
func (s *sequencer) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handles--
}

func (s *sequencer) currentWorker() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.worker
}

func (s *sequencer) stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := Stats{
		Issued:    s.issued + uint64(s.positionLocked().used-s.last.used),
		Rollbacks: s.watch.rollbacks, ForwardJumps: s.watch.jumps, Waits: s.waits,
		RenewalFailures: s.renewalFailures, ReservedUntil: s.reservation.until, RenewalError: s.reservation.err,
	}
	if s.last.tick > 0 {
		stats.Lead = max(s.layout.start(s.last.tick).Sub(s.clock.Now()), 0)
	}
	return stats
}

// What the keeper uses.

// prompts has a value once a call has run past the reservation.
func (s *sequencer) prompts() <-chan struct{} { return s.prompt }

// look reads the clock as a call would, so that a time which calls refuse never reaches the store.
func (s *sequencer) look() (reading, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.watch.lookWaiting(s.last.tick, s.tolerance)
}

// adopt moves to a worker, whose ticks may be used if they start after floor and no later than mark.
func (s *sequencer) adopt(worker int64, floor, mark time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.assignLocked(worker, s.layout.tickAt(s.layout.elapsed(floor)))
	s.reserveLocked(mark)
}

// reserve allows the ticks that start no later than mark.
func (s *sequencer) reserve(mark time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reserveLocked(mark)
}

// renewalFailed records why there is no renewal, and reports whether that begins an episode.
func (s *sequencer) renewalFailed(err error) (began bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if began = s.reservation.err == nil && s.worker >= 0; began { // waits in Acquire are not renewals
		s.renewalFailures++
	}
	s.reservation.err = err
	return began
}

// suspend gives up the reservation, and returns a time that covers every tick used.
func (s *sequencer) suspend() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sealLocked()
	s.reservation.tick, s.reservation.until = -1, time.Time{}
	return roundUp(s.layout.start(s.last.tick))
}

// The steps that those are made of.

// assignLocked makes later IDs carry worker, and lie in ticks above both floor and the last one used.
func (s *sequencer) assignLocked(worker, floor int64) {
	s.sealLocked()
	s.worker = worker
	s.last = position{max(s.last.tick, floor), s.layout.perTick()}
	if worker == 0 && s.last.tick < 0 {
		s.last = position{0, 1} // steps over the ID 0
	}
}

func (s *sequencer) reserveLocked(mark time.Time) {
	s.reservation = reservation{tick: s.layout.tickAt(s.layout.elapsed(mark)), until: mark}
}

// positionLocked returns last, brought up to date with the open tick.
func (s *sequencer) positionLocked() position {
	if t := s.open.Load(); t != nil {
		return position{s.last.tick, t.taken()}
	}
	return s.last
}

// sealLocked closes the open tick, so that last is exact until another is opened.
func (s *sequencer) sealLocked() {
	if t := s.open.Swap(nil); t != nil {
		used := t.seal()
		s.issued += uint64(used - s.last.used)
		s.last.used = used
	}
}

// serveLocked issues IDs to as many waiters as it can, and returns the verdict for the next in line.
// If that is ready, the queue is empty. No tick may be open.
func (s *sequencer) serveLocked(now reading) (verdict, error) {
	for {
		v, err := s.judgeLocked(now)
		if err != nil || !v.ready() || s.queue.empty() {
			s.queue.postLookout()
			return v, err
		}
		w := s.queue.pop()
		w.turn <- outcome{run: s.grantLocked(v.next, w.want)}
	}
}

// judgeLocked is the policy's verdict on the next ID, with the store's limit added.
func (s *sequencer) judgeLocked(now reading) (verdict, error) {
	v, err := decide(&s.layout, s.maxDrift, s.positionLocked(), now)
	if r := &s.reservation; err == nil && v.ready() && v.next.tick > r.tick {
		v.fault = fmt.Errorf("%w: reserved until %s: %w", ErrLeaseLost, stamp(r.until), cmp.Or(r.err, errNoAnswer))
		select {
		case s.prompt <- struct{}{}:
		default:
		}
	}
	return v, err
}

var errNoAnswer = errors.New("no renewal has reached further yet")

// grantLocked issues up to want IDs at the position of a ready verdict.
func (s *sequencer) grantLocked(at position, want int64) run {
	count := min(want, s.layout.perTick()-at.used)
	s.last = position{at.tick, at.used + count}
	s.issued += uint64(count)
	return run{s.layout.pack(at.tick, s.worker, at.used), count}
}

// openLocked opens the rest of the tick just granted to the hot path, until the clock's own tick ends.
// It waits for a tick's second ID, so that light traffic allocates nothing.
func (s *sequencer) openLocked(now reading) {
	stuck := now.monotonic == math.MinInt64 // a mock that was made centuries ahead
	if s.last.used < 2 || s.last.used == s.layout.perTick() || stuck {
		return
	}
	t := &openTick{
		from:  now.monotonic,
		until: now.monotonic + (s.layout.offset(now.tick+1) - now.elapsed),
		base:  s.layout.pack(s.last.tick, s.worker, 0),
		step:  s.step,
		size:  s.layout.perTick(),
	}
	t.used.Store(s.last.used)
	s.open.Store(t)
}
