package guid

import (
	"slices"
	"time"
)

// A waiter is a call in a queue.
type waiter struct {
	budget   waitBudget
	want     int64
	issued   uint64     // the sequencer's count when its budget was last checked
	replies  chan reply // has room for all it is ever sent: perhaps the news that it is head, then one result
	answered bool       // it has its result, though its place in the queue may remain
}

// A reply is a call's result or, if isHead is set, the news that it is first in the queue.
type reply struct {
	run    run
	err    error
	isHead bool
}

// A queue is a sequencer's waiters, in order of arrival. The first is the head: it alone sleeps on
// the clock, and then serves the rest. A lock passed from waiter to waiter would be simpler, but
// either costs 15 times the CPU or adds up their timeouts. The sequencer's lock guards it.
type queue struct {
	waiters   []*waiter     // the first has not been answered
	head      *waiter       // waiters[0], once it has been told so
	lastSweep time.Duration // realTime
}

func (q *queue) empty() bool { return len(q.waiters) == 0 }

func (q *queue) first() *waiter { return q.waiters[0] }

func (q *queue) push(w *waiter) {
	q.waiters = append(q.waiters, w)
	q.appointHead()
}

// answer ends w's wait, in constant time: a place in the middle stays until it comes first or is
// swept. Call appointHead after the last answer.
func (q *queue) answer(w *waiter, r reply) {
	w.answered = true
	w.replies <- r
	for !q.empty() && q.first().answered {
		q.waiters[0], q.waiters = nil, q.waiters[1:]
	}
}

// sweepDue paces sweeps by their cost, so that a long queue cannot keep the lock busy.
func (q *queue) sweepDue(now reading) bool {
	const perWaiter = time.Microsecond
	return (now.real - q.lastSweep).Abs() >= time.Duration(len(q.waiters))*perWaiter
}

// sweep answers each waiter for which failure returns an error.
func (q *queue) sweep(now reading, failure func(*waiter) error) {
	for _, w := range q.waiters {
		if w == nil || w.answered {
			continue
		}
		if err := failure(w); err != nil {
			q.answer(w, reply{err: err})
		}
	}
	q.waiters, q.lastSweep = slices.DeleteFunc(q.waiters, func(w *waiter) bool { return w.answered }), now.real
	q.appointHead()
}

// appointHead makes the first waiter the head, if it is not already.
func (q *queue) appointHead() {
	if q.empty() {
		q.head = nil
	} else if q.head != q.first() {
		q.head = q.first()
		q.head.replies <- reply{isHead: true}
	}
}
