package guid

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// A sequencer is the state of one worker's sequence, behind one or more GUID handles.
// Only the methods in this file touch mu and what it guards. Those named ...Locked need it held.
//
// Uniqueness rests on three rules here:
//
//  1. last never moves back, and every ID lies beyond it. While a tick is open, its count stands in
//     for last.used, and it is sealed before last is used again.
//  2. No ID has a tick above leaseEnd.tick, which the store has made durable.
//  3. A new worker starts above the highest tick that its earlier users can have used: see assignLocked.
//
// All else is for availability or speed. A call takes the first of three paths that can serve it:
// the open tick, takeQuiet, or takeOrQueue. The first two are only shortcuts to the third's answer.
//
// The fields that a quiet call reads are adjacent, to save cache misses.
type sequencer struct {
	open atomic.Pointer[openTick] // written under mu; nil whenever the queue is not empty

	mu          sync.Mutex
	workerField ID // the worker's bits of an ID
	last        position
	issued      uint64 // lacks the IDs of the open tick

	// These never change.
	quietIDs           int64  // a call that finds this many issued in its tick opens the tick
	seed               uint64 // for firstSequence
	perTick            int64
	stride, tickStride ID // between successive IDs of a tick, and between ticks
	timeSource

	// mu guards these too.
	queue    queue
	leaseEnd leaseEnd
	watch    clockWatch
	worker   int64 // -1 until one is assigned
	handles  int   // open ones
	polling  bool  // a timer is set for pollLocked
	tolerance
	renewalFailures, workerChanges uint64
	skew                           time.Duration // Stats.StoreSkew

	// These need no lock.
	layout          Layout
	acquired        bool          // a store assigns the worker
	maxWait         time.Duration // for a server to settle a step
	prompt          chan struct{}
	failures, waits atomic.Uint64
}

// maxQuietIDs is how many IDs a tick issues under the lock. Opening a tick costs about as much as the
// lock does for that many calls.
const maxQuietIDs = 80

// pollInterval is how often an open generator reads its clock, calls or none.
const pollInterval = 2 * time.Second

func newSequencer(set *settings) *sequencer {
	s := &sequencer{
		worker: -1, seed: set.seed, layout: set.layout, timeSource: set.timeSource, tolerance: set.tolerance,
		acquired: set.acquired, maxWait: set.maxWait, prompt: make(chan struct{}, 1),
	}
	l := &s.layout
	l.Epoch = l.start(0)
	_, shift := l.shifts()
	s.perTick, s.stride, s.tickStride = l.perTick(), 1<<shift, l.pack(1, 0, 0)
	s.origin, s.quietIDs = s.clock.Now(), min((s.perTick+3)/4, maxQuietIDs)
	s.last, s.leaseEnd.tick = usedUp(l, -1), l.ticks()-1
	s.watch = clockWatch{
		timeSource: &s.timeSource, layout: l, epoch: l.Epoch.UnixNano(), ticks: newDivider(l.Tick),
		onStep: s.promptKeeper, tick: -1, stillTick: -1,
	}
	_, _ = s.observe() // begins steady time; calls will meet any fault themselves
	return s
}

// What calls use.

// takeFast takes up to want IDs larger than prev, or none if the slow path is needed.
func (s *sequencer) takeFast(want int64, prev ID) run {
	var cycles uint64
	if s.cycles != nil {
		cycles = s.cycles()
	}
	t := s.open.Load()
	if t != nil && (reuse(t.reuse.Load()).valid(cycles) || t.confirm(cycles, s.clock.Since(s.origin))) {
		return t.take(want, prev)
	}
	return s.takeQuiet(want, prev, cycles, t)
}

// takeQuiet serves a call under the lock, if the clock has simply moved on, and opens the tick once it
// is busy. At everyday rates it serves every call. It restates a part of decideLocked because such
// calls run on cold caches, where takeOrQueue costs ten times as much.
//
// ended is an open tick that the call has found to be over, or nil.
func (s *sequencer) takeQuiet(want int64, prev ID, cycles uint64, ended *openTick) (r run) {
	if !s.mu.TryLock() {
		if prev != 0 && s.until(s.startOf(prev)) > 0 {
			return run{} // clients could otherwise keep the lock busy with IDs from the future
		}
		s.mu.Lock()
	}
	if ended != nil && s.open.Load() == ended {
		s.sealLocked()
	}
	w := &s.watch
	simple := s.queue.empty() && s.issued > 0 && w.normal
	reused := ended == nil && w.reuse.valid(cycles) // an open tick does not keep this reuse up to date
	if s.open.Load() != nil {
		r = s.takeOpenLocked(want, prev)
	} else if simple && (reused || w.advance(cycles)) {
		at := s.last
		if w.tick > at.tick {
			at = position{tick: w.tick}
		}
		usable := at.tick == w.tick && at.used < s.perTick && at.tick <= s.leaseEnd.tick
		if usable && (prev == 0 || s.idLocked(at.tick, at.used) > prev) {
			if r = s.takeLocked(at, want); at.issued() >= s.quietIDs {
				s.openQuietLocked(cycles)
			}
		}
	}
	s.mu.Unlock()
	return r
}

// takeOrQueue settles a call if that takes no waiting, or else queues it and returns its waiter.
func (s *sequencer) takeOrQueue(want int64, budget waitBudget) (*waiter, reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.takeOpenLocked(want, 0); r.count > 0 {
		return nil, reply{run: r}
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
		r := s.takeLocked(v.next, want)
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
			if w.issued != s.issued {
				w.issued = s.issued
				w.budget.endFault()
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
	if w.place != nil {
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

// startOf returns the start of id's tick, or the end of the layout if that is sooner.
func (s *sequencer) startOf(id ID) time.Time {
	return s.layout.start(min(s.layout.tickOf(id), s.layout.ticks()))
}

func (s *sequencer) countFailure() { s.failures.Add(1) }
func (s *sequencer) countWait()    { s.waits.Add(1) }

// What handles use.

// addHandle counts an acquired sequencer's handle.
func (s *sequencer) addHandle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addHandleLocked()
}

// addSibling counts a new handle from NewGUID. One that has no open sibling may change the tolerance.
func (s *sequencer) addSibling(worker int64, t tolerance) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case t == s.tolerance && s.worker == worker:
	case s.handles > 0:
		return fmt.Errorf("guid: worker %d is already open with WithMaxDrift(%v) and WithMaxForwardJump(%v, %v)",
			s.worker, s.maxDrift, s.jumpLimit, s.jumpHold)
	default:
		floor := s.restartFloor(s.origin, t.maxDrift)
		if floor == s.layout.ticks() {
			return fmt.Errorf("%w: WithMaxDrift(%v) reaches past %s", ErrTimeOverflow, t.maxDrift, stamp(s.layout.Expires()))
		}
		s.sealLocked()
		if floor >= s.last.tick {
			s.assignLocked(worker, floor)
		}
		s.tolerance, s.watch.normal = t, false // so that the next call applies it
	}
	s.addHandleLocked()
	return nil
}

// restartFloor returns the highest tick that a process which ended before began can have used, or -1.
func (s *sequencer) restartFloor(began time.Time, maxDrift time.Duration) int64 {
	l := &s.layout
	if !s.system || !began.Before(l.Expires()) {
		return -1
	}
	return l.tickAt(l.elapsed(began.Add(maxDrift)))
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
		RenewalFailures: s.renewalFailures, ReservedUntil: s.leaseEnd.until, RenewalError: s.leaseEnd.err,
		ClockOffset: time.Duration(s.watch.offset.Load()), StoreSkew: s.skew,
	}
	if s.last.tick > 0 {
		stats.Lead = max(s.layout.start(s.last.tick).Sub(now.time), 0)
	}
	return stats
}

// What the keeper uses.

// prompts has a value once a call has run past the mark, or has met a step.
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
	s.watch.steady.useServer(hasServer)
	if s.worker >= 0 && s.worker != worker {
		s.workerChanges++
	}
	s.assignLocked(worker, s.layout.tickAt(s.layout.elapsed(floor)))
	s.allowLocked(mark)
}

// allow lets calls use the ticks that start no later than mark.
func (s *sequencer) allow(mark time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.allowLocked(mark)
}

// renewalFailed records why there is no renewal, and whether that begins an episode.
func (s *sequencer) renewalFailed(err error, began bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leaseEnd.err = err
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

// halt allows no more ticks, so that lastUsed is final until the next adopt.
func (s *sequencer) halt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sealLocked()
	s.leaseEnd.tick, s.leaseEnd.until = -1, time.Time{}
}

// The steps that those are made of.

// assignLocked makes later IDs carry worker, and lie in ticks above both floor and the last one used.
func (s *sequencer) assignLocked(worker, floor int64) {
	s.sealLocked()
	s.worker, s.workerField = worker, s.layout.pack(0, worker, 0)
	s.last = usedUp(&s.layout, max(s.last.tick, floor))
	if worker == 0 && s.last.tick < 0 {
		s.last = position{0, 1, 1} // steps over the ID 0
	}
}

func (s *sequencer) allowLocked(mark time.Time) {
	l := &s.layout
	s.leaseEnd = leaseEnd{tick: min(l.tickAt(l.elapsed(mark)), l.ticks()-1), until: mark}
}

func (s *sequencer) addHandleLocked() {
	if s.handles++; !s.polling {
		s.pollLocked()
	}
}

// pollLocked reads the clock now, and then at each pollInterval. Without that, the hold would count
// from the first call that saw a step, perhaps hours later, and two glitches could pass for one step
// that has lasted. For the second reason it goes on after the last Close until a hold has ended, if
// NewGUID could open the sequencer again.
//
// It skips a mock and a synctest bubble's own clock. They never step, and a timer would keep a bubble busy.
func (s *sequencer) pollLocked() {
	s.polling = false
	_, mock := s.clock.(interface{ WaitForAllTimers() time.Time }) // a *clock.Mock, or a type that embeds one
	inHold := !s.acquired && s.watch.steady.inHold
	if mock || s.jumpLimit == 0 || s.handles == 0 && !inHold {
		return
	}
	if now, _ := s.observeLocked(); s.system && !now.physical {
		return
	}
	s.polling = true
	systemClock.AfterFunc(pollInterval, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.pollLocked()
	})
}

// unusedLocked reports whether the sequencer has no store and has issued no ID yet. It then follows
// every step at once. The host may have booted with a late clock, and steady time would lie among the
// ticks that the previous process used.
func (s *sequencer) unusedLocked() bool { return !s.acquired && s.issued == 0 }

// observeLocked reads the clock. Like decideLocked, it seals the open tick on a fault, so that every
// call meets a fault that anyone has seen.
func (s *sequencer) observeLocked() (reading, error) {
	now, err := s.watch.observe(s.last.tick, s.unusedLocked(), s.tolerance)
	if err != nil {
		s.sealLocked()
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
		s.queue.answer(w, reply{run: s.takeLocked(v.next, w.want)})
	}
}

// decideLocked returns the verdict on the next ID. It puts three things in that ID's way:
//
//  1. The last ID: see [decide]. Before the first ID, that is the highest that an earlier process can have made.
//  2. A step that the server has not settled yet, for MaxWait at most. A machine that is restored from
//     a snapshot sees a step too, and on steady time it would repeat its original's IDs.
//  3. The end of the lease. This prompts the keeper to renew.
func (s *sequencer) decideLocked(now reading) (verdict, error) {
	last := s.positionLocked()
	if s.unusedLocked() {
		// If the clock has been corrected, this process began later than it seemed to. That is not
		// stored in s.last, because the correction may be a glitch.
		if floor := s.restartFloor(s.watch.steady.zero, s.maxDrift); floor > last.tick {
			last = usedUp(&s.layout, floor)
		}
	}
	v, err := decide(&s.layout, s.maxDrift, last, now)
	if err != nil {
		return v, err
	}
	if step := now.step; s.watch.steady.hasServer && step.size != 0 && !step.overruled && now.monotonic-step.since < s.maxWait {
		v.wait, v.awaitsServer = minPause, true
	}
	if s.leaseEnd.stops(v, now) {
		s.leaseEnd.refuse(&v, now)
		s.promptKeeper()
	}
	if v.fault != nil {
		s.sealLocked()
	}
	return v, nil
}

// takeOpenLocked takes from a tick that another call may have opened while this one waited for the lock.
func (s *sequencer) takeOpenLocked(want int64, prev ID) run {
	if t := s.open.Load(); t != nil && t.taken() < t.size && t.covers(s.clock.Since(s.origin)) {
		return t.take(want, prev)
	}
	return run{}
}

// idLocked is Layout.pack, from parts that were worked out beforehand. sequence must be below perTick.
func (s *sequencer) idLocked(tick, sequence int64) ID {
	return ID(tick)*s.tickStride + s.workerField + ID(sequence)*s.stride
}

// takeLocked takes up to want IDs at the position of a ready verdict.
func (s *sequencer) takeLocked(at position, want int64) run {
	if at.used == 0 && s.system {
		at.used = s.firstSequenceLocked(at.tick, want)
		at.skipped = at.used
	}
	count := min(want, s.perTick-at.used)
	s.last = position{at.tick, at.used + count, at.skipped}
	s.issued += uint64(count)
	return run{s.idLocked(at.tick, at.used), count}
}

// firstSequenceLocked estimates how many IDs a new tick will issue, and chooses its first sequence number.
func (s *sequencer) firstSequenceLocked(tick, want int64) int64 {
	demand := max(want, s.queue.length())
	if tick == s.last.tick+1 || !s.queue.empty() {
		demand = max(demand, s.last.issued())
	}
	// The time differs even between copies of one process, which share the seed.
	return firstSequence(s.perTick, demand, s.seed^uint64(s.watch.elapsed))
}

// openQuietLocked opens the tick that takeQuiet has just used, unless that has ended meanwhile.
func (s *sequencer) openQuietLocked(cycles uint64) {
	if now, ok := s.watch.advanceToOpen(cycles); ok && now.tick == s.last.tick {
		s.openLocked(now)
	}
}

// openLocked opens the rest of the tick just used to the fast path, until the clock's own tick ends.
// It waits until the tick is busy, so that light traffic allocates nothing.
func (s *sequencer) openLocked(now reading) {
	if s.last.issued() <= s.quietIDs || s.last.used == s.perTick || now.saturated() {
		return
	}
	t := &openTick{
		from:    now.monotonic,
		until:   now.monotonic + (s.layout.offset(now.tick+1) - now.elapsed),
		base:    s.idLocked(s.last.tick, 0),
		stride:  s.stride,
		size:    s.perTick,
		counted: now.counted,
	}
	t.reuse.Store(uint64(noReuse(now.cycles)))
	t.used.Store(s.last.used)
	s.open.Store(t)
}
