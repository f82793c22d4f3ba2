package guid

import (
	"context"
	"slices"
	"time"
)

// A waiter is a call in a sequencer's queue. The first in the queue leads: it alone sleeps on the
// clock. Whoever finds IDs available issues them to the waiters, in order, before taking any.
type waiter struct {
	patience
	want int64
	turn chan outcome // has room for all it is ever sent: the lead, perhaps, and then one result
}

// An outcome is a call's result or, if lead is set, the news that it is first in the queue.
type outcome struct {
	run  run
	err  error
	lead bool
}

// await is the slow path. It issues between 1 and want IDs, and waits out a rollback up to maxGap.
func (g *GUID) await(ctx context.Context, want int64, maxGap time.Duration) (run, error) {
	w, out := g.arrive(ctx, want, maxGap)
	if w == nil {
		return out.run, out.err
	}
	select {
	case out = <-w.turn:
	case <-ctx.Done():
		out = g.seq.abandon(w, ctx.Err())
	case <-g.done:
		out = g.seq.abandon(w, ErrClosed)
	}
	if out.lead {
		out = g.lead(ctx, w)
	}
	return out.run, out.err
}

// arrive settles the call if that takes no waiting, or else queues it and returns its waiter.
func (g *GUID) arrive(ctx context.Context, want int64, maxGap time.Duration) (*waiter, outcome) {
	s := g.seq
	if s == nil {
		return nil, outcome{err: g.checkOpen()}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := g.checkOpen(); err != nil {
		return nil, outcome{err: err}
	}
	if r := g.current().take(want); r.count > 0 { // another caller has just published
		return nil, outcome{run: r}
	}
	s.seal()
	now, err := s.look()
	if err != nil {
		return nil, outcome{err: err}
	}
	v, err := s.serve(now)
	if err != nil {
		return nil, outcome{err: err}
	}
	if v.ready() {
		r := s.grant(v.next, want)
		s.publish(now)
		return nil, outcome{run: r}
	}
	p := newPatience(ctx, maxGap, g.maxWait, s.layout.Tick)
	now.real = p.began // the call has not waited yet
	if err := p.check(v, now); err != nil {
		return nil, outcome{err: err}
	}
	w := &waiter{patience: p, want: want, turn: make(chan outcome, 2)}
	s.queue = append(s.queue, w)
	if len(s.queue) == 1 {
		s.stats.Waits++
		s.passLead()
	}
	return w, outcome{}
}

// lead looks after the queue, and sleeps with no lock held, until the leader's own call is settled.
func (g *GUID) lead(ctx context.Context, w *waiter) outcome {
	for precise := true; ; {
		wait, waiting := g.seq.tend(w)
		if !waiting {
			return <-w.turn
		}
		// A timer would oversleep into the tick after next. Later pauses do use timers: a clock
		// that one precise sleep did not move is a coarse or a fake one.
		if precise && 0 < wait && wait <= minPause {
			precise = false
			sleepPrecisely(wait)
		} else if err := pause(ctx, g.done, wait, maxPause); err != nil {
			return g.seq.abandon(w, err)
		}
	}
}

// tend locks, serves the queue and fails those who can wait no longer.
// It reports whether the leader is still waiting, and for how long.
func (s *sequencer) tend(leader *waiter) (wait time.Duration, waiting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.leader != leader {
		return 0, false
	}
	var v verdict
	now, err := s.lookWaiting()
	if err == nil {
		v, err = s.serve(now)
	}
	switch {
	case len(s.queue) == 0:
		s.publish(now)
	// Nobody gives up on a used-up sequence while the clock moves, so load alone costs no scan.
	case err != nil || v.fault != nil || now.still > s.layout.Tick:
		s.queue = slices.DeleteFunc(s.queue, func(w *waiter) bool {
			failure := err
			if failure == nil {
				failure = w.check(v, now)
			}
			if failure != nil {
				w.turn <- outcome{err: failure}
			}
			return failure != nil
		})
		s.passLead()
	}
	return v.wait, s.leader == leader
}

// serve issues IDs to as many waiters as it can, and returns the verdict for the next in line.
// If that is ready, the queue is empty. The window must be sealed.
func (s *sequencer) serve(now reading) (verdict, error) {
	for {
		v, err := s.judge(now)
		if err != nil || !v.ready() || len(s.queue) == 0 {
			s.passLead()
			return v, err
		}
		w := s.queue[0]
		s.queue[0], s.queue = nil, s.queue[1:]
		w.turn <- outcome{run: s.grant(v.next, w.want)}
	}
}

// abandon locks, and takes w out of the queue with err, unless it has just been settled.
func (s *sequencer) abandon(w *waiter, err error) outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.queue, w); i >= 0 {
		s.queue = slices.Delete(s.queue, i, i+1)
		s.passLead()
		return outcome{err: err}
	}
	out := <-w.turn
	if out.lead {
		out = <-w.turn
	}
	return out
}

// passLead makes the first waiter the leader, if it is not already.
func (s *sequencer) passLead() {
	if len(s.queue) == 0 {
		s.leader = nil
	} else if s.leader != s.queue[0] {
		s.leader = s.queue[0]
		s.leader.turn <- outcome{lead: true}
	}
}
