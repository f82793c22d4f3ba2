package guid

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// A sequencer is the state of one worker's sequence, behind one or more GUID handles.
// Only the methods in this file touch mu and what it guards. Those named ...Locked need it held.
//
// The fields that a quiet call uses come first, because it finds them all out of the cache.
type sequencer struct {
	open atomic.Pointer[openTick] // written under mu; nil whenever the queue is not empty

	mu     sync.Mutex
	worker int64    // -1 until one is assigned
	last   position // never moves back; while a tick is open, that has the current count
	issued uint64   // lacks the IDs of the open tick

	// These never change.
	epoch    int64 // in Unix nanoseconds, which may wrap
	quietIDs int64 // a tick is opened once it has issued more than this
	layout   Layout
	system   bool // the clock is the system's

	// mu guards these too.
	queue       queue
	reservation reservation
	watch       clockWatch
	rate        cycleRate
	handles     int // open ones
	tolerance
	waits, renewalFailures, workerChanges uint64

	// These need no lock.
	timeSource
	step     ID // between successive IDs of a tick
	prompt   chan struct{}
	failures atomic.Uint64
}

// A reservation is how far a store lets a sequencer go.
type reservation struct {
	tick     int64         // the highest that may be used; durable before it is set
	until    time.Time     // the mark
	err      error         // why it cannot be renewed at present, or nil
	renewing bool          // the store has been asked for more, and has not given it yet
	asked    time.Duration // realTime when that began
}

func newSequencer(set *settings) *sequencer {
	s := &sequencer{timeSource: set.timeSource, system: set.clock == systemClock, layout: set.layout, prompt: make(chan struct{}, 1)}
	l := &s.layout
	l.Epoch = l.start(0)
	_, shift := l.shifts()
	s.origin, s.epoch, s.step, s.quietIDs = s.clock.Now(), l.Epoch.UnixNano(), 1<<shift, min((l.perTick()+3)/4, 4)
	s.tolerance, s.worker, s.last = set.tolerance, -1, position{-1, l.perTick()}
	s.reservation.tick = l.ticks() - 1
	s.watch = newClockWatch(&s.timeSource, l, s.tolerance, func() { _, _ = s.look() })
	if s.cycles != nil {
		s.rate.cycles = s.cycles()
	}
	return s
}

// What calls use.

// take issues up to want IDs larger than prev, or none if that needs any thought.
func (s *sequencer) take(want int64, prev ID) run {
	t := s.open.Load()
	if t == nil {
		return s.takeQuiet(want, prev)
	}
	var cycles uint64
	if t.span > 0 {
		cycles = s.cycles()
	}
	if t.recent(cycles) || t.confirm(cycles, s.clock.Since(s.origin)) {
		return t.take(want, prev)
	}
	return run{}
}

// takeQuiet is a shortcut to the answer that arrive would give for a tick's first few IDs, when the
// clock has simply moved on. Such calls run on cold caches, so it touches as little as it can.
func (s *sequencer) takeQuiet(want int64, prev ID) (r run) {
	var now time.Time
	if s.system {
		now = time.Now() // the same, with less code to fetch
	} else {
		now = s.clock.Now()
	}
	elapsed := time.Duration(now.UnixNano() - s.epoch)
	at := position{tick: int64(elapsed / s.layout.Tick)}
	if at.tick < s.layout.tickOf(prev) {
		return run{} // without the lock, which clients could otherwise keep busy
	}
	s.mu.Lock()
	if at.tick == s.last.tick {
		at.used = s.last.used
	}
	if s.open.Load() == nil && s.queue.empty() && s.last.tick <= at.tick && at.tick <= s.reservation.tick && at.used < s.quietIDs &&
		s.layout.pack(at.tick, s.worker, at.used) > prev && s.watch.glance(elapsed, at.tick) {
		r = s.grantLocked(at, want)
	}
	s.mu.Unlock()
	return r
}

// arrive settles a call if that takes no waiting, or else queues it and returns its waiter.
func (s *sequencer) arrive(want int64, p patience) (*waiter, outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.open.Load(); t != nil && t.taken() < t.size && t.covers(s.clock.Since(s.origin)) {
		if r := t.take(want, 0); r.count > 0 { // another caller has just opened it
			return nil, outcome{run: r}
		}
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
	now.real = realTime()
	if err := p.check(v, now); err != nil {
		return nil, outcome{err: err}
	}
	if s.queue.empty() {
		s.waits++
	}
	w := &waiter{patience: p, want: want, issued: s.issued, turn: make(chan outcome, 2)}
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
	now, err := s.lookLocked()
	if err == nil {
		v, err = s.serveLocked(now)
	}
	switch {
	case s.queue.empty():
		s.openLocked(now)
	case err != nil:
		s.queue.sweep(now, func(*waiter) error { return err })
	// Nobody gives up on a used-up sequence while the clock moves, so load alone costs no sweep.
	case (v.fault != nil || now.still > s.layout.Tick) && s.queue.sweepDue(now):
		s.queue.sweep(now, func(w *waiter) error {
			if w.issued != s.issued { // the queue has moved, so this is a new fault
				w.issued, w.faulted = s.issued, false
			}
			return w.check(v, now)
		})
	}
	return v.wait, s.queue.lookout == lookout
}

// abandon answers w with err, unless it has just been answered.
func (s *sequencer) abandon(w *waiter, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !w.left {
		s.queue.answer(w, outcome{err: err})
		s.queue.postLookout()
	}
}

// fault returns what stands in the way of the next ID, other than load.
func (s *sequencer) fault(maxWait time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, err := s.lookLocked()
	if err != nil {
		return err
	}
	v, err := s.judgeLocked(now)
	if err != nil {
		return err
	}
	return v.obstacle(now, waitLimit(maxWait, s.layout.Tick))
}

// ahead returns how far prev's tick is ahead of the clock. It takes no lock.
func (s *sequencer) ahead(prev ID) time.Duration {
	l := &s.layout
	return l.start(min(l.tickOf(prev), l.ticks())).Sub(s.clock.Now())
}

func (s *sequencer) countFailure() { s.failures.Add(1) }

// judgeAfter says how long to sleep before the next ID may exceed prev: 0 if it does now.
func (s *sequencer) judgeAfter(prev ID, p *patience, first bool) (time.Duration, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := &s.layout
	now, err := s.lookLocked()
	if err != nil {
		return 0, err
	}
	own, err := s.judgeLocked(now)
	if err == nil {
		err = p.check(own, now) // a long rollback here is not the fault of whoever sent prev
	}
	if err != nil || l.pack(own.next.tick, s.worker, own.next.used) > prev {
		return 0, err
	}
	tick := min(l.tickOf(prev), l.ticks())
	if tick < l.ticks() && l.pack(tick, s.worker, 0) <= prev {
		tick++
	}
	if tick == l.ticks() {
		return 0, fmt.Errorf("%w: the layout ends before it passes %d", ErrFutureID, prev)
	}
	v := verdict{wait: l.offset(tick) - now.elapsed}
	v.fault = &futureError{prev, v.wait}
	if err := p.check(v, now); err != nil {
		return 0, err
	}
	if first {
		s.waits++
	}
	return max(min(v.wait, p.left(now)), minPause), nil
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
		s.watch.recheck()
	}
	s.handles++
	return nil
}

// restartFloor returns the highest tick that an earlier process on this clock can have used, or -1.
func (s *sequencer) restartFloor(maxDrift time.Duration) int64 {
	l := &s.layout
	if !s.system || !s.origin.Before(l.Expires()) {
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
		Failures: s.failures.Load(), WorkerChanges: s.workerChanges,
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
	return s.lookLocked()
}

// beginRenewal is look, just before the store is asked. An outage counts from the first such call.
func (s *sequencer) beginRenewal() (reading, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, err := s.lookLocked()
	if r := &s.reservation; err == nil && !r.renewing {
		r.renewing, r.asked = true, now.real
	}
	return now, err
}

// adopt moves to a worker, whose ticks may be used if they start after floor and no later than mark.
func (s *sequencer) adopt(worker int64, floor, mark time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.worker >= 0 && s.worker != worker {
		s.workerChanges++
	}
	s.assignLocked(worker, s.layout.tickAt(s.layout.elapsed(floor)))
	s.reserveLocked(mark)
}

// reserve allows the ticks that start no later than mark.
func (s *sequencer) reserve(mark time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reserveLocked(mark)
}

// renewalFailed records why there is no renewal, and whether that begins an episode.
func (s *sequencer) renewalFailed(err error, began bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reservation.err = err
	if began {
		s.renewalFailures++
	}
}

// lastUsed returns a time that covers every tick used so far.
func (s *sequencer) lastUsed() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return roundUp(s.layout.start(s.last.tick))
}

// halt gives up the reservation, so that lastUsed is final until the next adopt.
func (s *sequencer) halt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sealLocked()
	s.reservation.tick, s.reservation.until = -1, time.Time{}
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
	l := &s.layout
	s.reservation = reservation{tick: min(l.tickAt(l.elapsed(mark)), l.ticks()-1), until: mark}
}

// lookLocked reads the clock for anything but a call's first attempt. Like judgeLocked, it seals the
// open tick on a fault, so that every call meets a fault that anyone has seen.
func (s *sequencer) lookLocked() (reading, error) {
	now, err := s.watch.lookWaiting(s.last.tick, s.tolerance)
	if err != nil {
		s.sealLocked()
	}
	return now, err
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
		w := s.queue.first()
		s.queue.answer(w, outcome{run: s.grantLocked(v.next, w.want)})
	}
}

// judgeLocked is the policy's verdict on the next ID, with the store's limit added.
func (s *sequencer) judgeLocked(now reading) (verdict, error) {
	v, err := decide(&s.layout, s.maxDrift, s.positionLocked(), now)
	if r := &s.reservation; err == nil && v.fault == nil && v.next.tick > r.tick && (v.wait == 0 || now.tick > r.tick) {
		v.wait, v.fault = 0, &leaseError{r.until, cmp.Or(r.err, errNoAnswer)}
		if r.renewing {
			v.outage = realTime() - r.asked
		}
		select {
		case s.prompt <- struct{}{}:
		default:
		}
	}
	if v.fault != nil {
		s.sealLocked()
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
// It waits until the tick is busy, so that light traffic allocates nothing.
func (s *sequencer) openLocked(now reading) {
	stuck := now.monotonic == math.MinInt64 // a mock that was made centuries ahead
	if s.last.used <= s.quietIDs || s.last.used == s.layout.perTick() || stuck {
		return
	}
	t := &openTick{
		from:  now.monotonic,
		until: now.monotonic + (s.layout.offset(now.tick+1) - now.elapsed),
		base:  s.layout.pack(s.last.tick, s.worker, 0),
		step:  s.step,
		size:  s.layout.perTick(),
	}
	if s.cycles != nil && now.physical {
		t.span = s.rate.learn(now.cycles, now.monotonic, s.cycles())
		t.confirmed.Store(now.cycles - t.span) // just too old
	}
	t.used.Store(s.last.used)
	s.open.Store(t)
}
