package guid

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// A sequencer is the state of one worker's sequence, behind one or more GUID handles.
// Only the methods in this file touch mu and what it guards. Those named ...Locked need it held.
//
// The fields that a quiet call reads are adjacent, to save cache misses.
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
	system   bool   // the clock is the system's
	seed     uint64 // for firstSequence

	// mu guards these too.
	queue       queue
	reservation reservation
	watch       clockWatch
	rate        cycleRate
	nextPoll    time.Duration // monotonic time
	handles     int           // open ones
	tolerance
	renewalFailures, workerChanges uint64
	skew                           time.Duration // Stats.StoreSkew

	// These need no lock.
	timeSource
	maxWait         time.Duration // for a server's word on a step
	stride          ID            // between successive IDs of a tick
	prompt          chan struct{}
	failures, waits atomic.Uint64
	outage          outageTimer
}

// monotonicEnds is just before 2157, in Unix seconds. In that year time.Now loses its monotonic reading.
const monotonicEnds = 5_900_000_000

// stepPoll is how often the clock is read while a step is in doubt.
const stepPoll = time.Second

// A reservation is how far a store lets a sequencer go.
type reservation struct {
	tick  int64     // the highest that may be used; durable before it is set
	until time.Time // the mark
	err   error     // why it cannot be renewed at present, or nil
}

func newSequencer(set *settings) *sequencer {
	s := &sequencer{timeSource: set.timeSource, system: set.clock == systemClock, layout: set.layout, maxWait: set.maxWait, prompt: make(chan struct{}, 1)}
	l := &s.layout
	l.Epoch = l.start(0)
	_, shift := l.shifts()
	s.origin, s.epoch, s.stride, s.quietIDs = s.clock.Now(), l.Epoch.UnixNano(), 1<<shift, min((l.perTick()+3)/4, 4)
	s.tolerance, s.seed, s.worker, s.last = set.tolerance, set.seed, -1, position{-1, l.perTick(), l.perTick()}
	s.reservation.tick = l.ticks() - 1
	s.watch = clockWatch{timeSource: &s.timeSource, layout: l, onStep: s.promptKeeper, tick: -1, stillTick: -1}
	_, _ = s.observe() // begins steady time; calls will meet any fault themselves
	if s.cycles != nil {
		s.rate.cycles = s.cycles()
	}
	return s
}

// What calls use.

// takeFast takes up to want IDs larger than prev, or none if the slow path is needed.
func (s *sequencer) takeFast(want int64, prev ID) run {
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

// takeQuiet is a shortcut to the answer that takeOrQueue would give for a tick's first few IDs, when
// the clock has simply moved on. Under light traffic that is every call, and each runs on cold
// caches: without the shortcut it is 10 times slower.
func (s *sequencer) takeQuiet(want int64, prev ID) (r run) {
	var now time.Time
	var monotonic time.Duration
	if s.system {
		now = time.Now() // the same, with less code to fetch
	} else {
		now = s.clock.Now()
	}
	if s.system && now.Unix() < monotonicEnds {
		monotonic = now.Sub(s.origin)
	} else {
		monotonic = s.clock.Since(s.origin)
	}
	elapsed := time.Duration(now.UnixNano() - s.epoch)
	at := position{tick: int64(elapsed / s.layout.Tick)}
	if at.tick < s.layout.tickOf(prev) {
		return run{} // without the lock, which clients could otherwise keep busy
	}
	s.mu.Lock()
	if at.tick == s.last.tick {
		at = s.last
	}
	unshared := s.open.Load() == nil && s.queue.empty() // nobody else has a claim on the next ID
	inOrder := s.last.tick <= at.tick && (prev == 0 || s.layout.pack(at.tick, s.worker, at.used) > prev)
	reserved := at.tick <= s.reservation.tick
	quiet := at.issued() < s.quietIDs && at.used < s.layout.perTick()
	if unshared && inOrder && reserved && quiet && s.watch.observeIfSteady(elapsed, monotonic, at.tick) {
		r = s.takeLocked(at, want, elapsed)
	}
	s.mu.Unlock()
	return r
}

// takeOrQueue settles a call if that takes no waiting, or else queues it and returns its waiter.
func (s *sequencer) takeOrQueue(want int64, budget waitBudget) (*waiter, reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.open.Load(); t != nil && t.taken() < t.size && t.covers(s.clock.Since(s.origin)) {
		if r := t.take(want, 0); r.count > 0 { // another caller has just opened it
			return nil, reply{run: r}
		}
	}
	s.sealLocked()
	now, err := s.observeLocked()
	if err != nil {
		return nil, reply{err: err}
	}
	v, err := s.serveQueueLocked(now)
	if err != nil {
		return nil, reply{err: err}
	}
	if v.ready() {
		r := s.takeLocked(v.next, want, now.elapsed)
		s.openLocked(now)
		return nil, reply{run: r}
	}
	if err := budget.check(v, now); err != nil {
		return nil, reply{err: err}
	}
	if s.queue.empty() {
		s.countWait()
	}
	w := &waiter{budget: budget, want: want, issued: s.issued, replies: make(chan reply, 2)}
	s.queue.push(w)
	return w, reply{}
}

// serveQueue answers the waiters that can have IDs, and fails those who can wait no longer.
// It reports whether the head is still waiting, and for how long.
func (s *sequencer) serveQueue(head *waiter) (wait time.Duration, waiting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queue.head != head {
		return 0, false
	}
	var v verdict
	now, err := s.observeLocked()
	if err == nil {
		v, err = s.serveQueueLocked(now)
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
				w.issued, w.budget.faulted = s.issued, false
			}
			return w.budget.check(v, now)
		})
	}
	return v.wait, s.queue.head == head
}

// cancel answers w with err, unless it has just been answered.
func (s *sequencer) cancel(w *waiter, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !w.answered {
		s.queue.answer(w, reply{err: err})
		s.queue.appointHead()
	}
}

// preview returns the verdict on the next ID and the worker that it would have, and takes nothing.
func (s *sequencer) preview() (v verdict, now reading, worker int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now, err = s.observeLocked(); err == nil {
		v, err = s.decideLocked(now)
	}
	return v, now, s.worker, err
}

// until returns how far t is ahead of the time that IDs carry. It takes no lock.
func (s *sequencer) until(t time.Time) time.Duration {
	return t.Add(time.Duration(s.watch.offset.Load())).Sub(s.clock.Now())
}

func (s *sequencer) countFailure() { s.failures.Add(1) }
func (s *sequencer) countWait()    { s.waits.Add(1) }

// What handles use.

// addHandle counts a new handle from NewGUID. One that has no open sibling may change the tolerance.
func (s *sequencer) addHandle(worker int64, t tolerance) error {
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
	if !s.system || !s.origin.Before(l.Expires()) {
		return -1
	}
	return l.tickAt(l.elapsed(s.origin.Add(maxDrift)))
}

func (s *sequencer) removeHandle() {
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
	now, _ := s.observeLocked()
	stats := Stats{
		Issued:    s.issued + uint64(s.positionLocked().used-s.last.used),
		Rollbacks: s.watch.rollbacks, ForwardJumps: s.watch.jumps, Waits: s.waits.Load(),
		Failures: s.failures.Load(), WorkerChanges: s.workerChanges,
		RenewalFailures: s.renewalFailures, ReservedUntil: s.reservation.until, RenewalError: s.reservation.err,
		ClockOffset: time.Duration(s.watch.offset.Load()), StoreSkew: s.skew,
	}
	if s.last.tick > 0 {
		stats.Lead = max(s.layout.start(s.last.tick).Sub(now.time), 0)
	}
	return stats
}

// What the keeper uses.

// prompts has a value once a call has run past the reservation, or has met a step.
func (s *sequencer) prompts() <-chan struct{} { return s.prompt }

// observe reads the clock as a call would, so that a time which calls refuse never reaches the store.
func (s *sequencer) observe() (reading, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.observeLocked()
}

// settleStep lets the server's time settle a step. sent is steady time before the server was asked.
func (s *sequencer) settleStep(sent, server time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sealLocked() // so that the next call has the new time
	received, _ := s.observeLocked()
	s.watch.steady.settle(server.Sub(received.steady), server.Sub(sent))
	now, _ := s.observeLocked()
	s.skew = server.Sub(now.time)
	if now.step.size == 0 { // calls may need a renewal now, and should wait for it
		s.outage.restart()
	}
}

func (s *sequencer) setSkew(skew time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.skew = skew
}

// adopt moves to a worker, whose ticks may be used if they start after floor and no later than mark.
func (s *sequencer) adopt(worker int64, floor, mark time.Time, hasServer bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watch.steady.hasServer = hasServer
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
	s.last = position{max(s.last.tick, floor), s.layout.perTick(), s.layout.perTick()}
	if worker == 0 && s.last.tick < 0 {
		s.last = position{0, 1, 1} // steps over the ID 0
	}
}

func (s *sequencer) reserveLocked(mark time.Time) {
	l := &s.layout
	s.reservation = reservation{tick: min(l.tickAt(l.elapsed(mark)), l.ticks()-1), until: mark}
}

// observeLocked reads the clock. Like decideLocked, it seals the open tick on a fault, so that every
// call meets a fault that anyone has seen.
func (s *sequencer) observeLocked() (reading, error) {
	now, err := s.watch.observe(s.last.tick, s.tolerance)
	if err != nil {
		s.sealLocked()
	}
	// With no readings between calls, two glitches could pass for one step that has lasted.
	halted := s.reservation.tick < 0
	if c := &s.watch.steady; c.inDoubt() && !c.hasServer && !halted && now.monotonic >= s.nextPoll {
		s.nextPoll = now.monotonic + stepPoll
		systemClock.AfterFunc(stepPoll, func() { _, _ = s.observe() })
	}
	return now, err
}

func (s *sequencer) promptKeeper() {
	select {
	case s.prompt <- struct{}{}:
	default:
	}
}

// positionLocked returns last, brought up to date with the open tick.
func (s *sequencer) positionLocked() position {
	if t := s.open.Load(); t != nil {
		return position{s.last.tick, t.taken(), s.last.skipped}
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

// serveQueueLocked issues IDs to as many waiters as it can, and returns the verdict for the next in line.
// If that is ready, the queue is empty. No tick may be open.
func (s *sequencer) serveQueueLocked(now reading) (verdict, error) {
	for {
		v, err := s.decideLocked(now)
		if err != nil || !v.ready() || s.queue.empty() {
			s.queue.appointHead()
			return v, err
		}
		w := s.queue.first()
		s.queue.answer(w, reply{run: s.takeLocked(v.next, w.want, now.elapsed)})
	}
}

// decideLocked is the policy's verdict on the next ID, with the store's limit added.
func (s *sequencer) decideLocked(now reading) (verdict, error) {
	v, err := decide(&s.layout, s.maxDrift, s.positionLocked(), now)
	// A machine restored from a snapshot sees a step too, and on steady time it would repeat its
	// original's IDs. So calls give the server a moment to answer.
	if step := now.step; s.watch.steady.hasServer && step.size != 0 && !step.overruled && now.monotonic-step.since < s.maxWait {
		v.wait, v.unsettled = minPause, true
	}
	if r := &s.reservation; err == nil && v.fault == nil && v.next.tick > r.tick && (v.wait == 0 || now.tick > r.tick) {
		v.wait, v.fault = 0, &leaseError{r.until, cmp.Or(r.err, errNoAnswer)}
		v.outage = s.outage.elapsed()
		s.promptKeeper()
	}
	if v.fault != nil {
		s.sealLocked()
	}
	return v, err
}

var errNoAnswer = errors.New("no renewal has reached further yet")

// takeLocked takes up to want IDs at the position of a ready verdict.
func (s *sequencer) takeLocked(at position, want int64, elapsed time.Duration) run {
	if at.used == 0 && s.system {
		waiters := int64(len(s.queue.waiters))
		demand := max(want, waiters)
		if at.tick == s.last.tick+1 || waiters > 0 {
			demand = max(demand, s.last.issued())
		}
		// The nanoseconds differ even between copies of one process, which share the seed.
		at.used = firstSequence(&s.layout, demand, s.seed^uint64(elapsed))
		at.skipped = at.used
	}
	count := min(want, s.layout.perTick()-at.used)
	s.last = position{at.tick, at.used + count, at.skipped}
	s.issued += uint64(count)
	return run{s.layout.pack(at.tick, s.worker, at.used), count}
}

// openLocked opens the rest of the tick just used to the fast path, until the clock's own tick ends.
// It waits until the tick is busy, so that light traffic allocates nothing.
func (s *sequencer) openLocked(now reading) {
	if s.last.issued() <= s.quietIDs || s.last.used == s.layout.perTick() || now.saturated() {
		return
	}
	t := &openTick{
		from:   now.monotonic,
		until:  now.monotonic + (s.layout.offset(now.tick+1) - now.elapsed),
		base:   s.layout.pack(s.last.tick, s.worker, 0),
		stride: s.stride,
		size:   s.layout.perTick(),
	}
	if s.cycles != nil && now.physical {
		t.span = s.rate.learn(now.cycles, now.monotonic, s.cycles())
		t.confirmed.Store(now.cycles - t.span) // just too old
	}
	t.used.Store(s.last.used)
	s.open.Store(t)
}
