package guid

import (
	"container/list"
	"time"
)

// A waiter is a call in a queue.
type waiter struct {
	budget  waitBudget
	want    int64
	issued  uint64        // the sequencer's count when its budget was last checked
	replies chan reply    // has room for all it is ever sent: perhaps the news that it is head, then one result
	place   *list.Element // nil once it has its result
}

// A reply is a call's result or, if isHead is set, the news that it is first in the queue.
type reply struct {
	run    run
	err    error
	isHead bool
}

// A queue is a sequencer's waiters, in order of arrival. The first is the head: it alone sleeps on
// the clock, and then serves the rest. A lock passed from waiter to waiter would be simpler, but
// either wakes them all for each tick or adds up their timeouts. The sequencer's lock guards it.
type queue struct {
	waiters   list.List     // of *waiter
	head      *waiter       // the first, once it has been told so
	lastSweep time.Duration // realTime
}

func (q *queue) length() int64 { return int64(q.waiters.Len()) }

func (q *queue) empty() bool { return q.length() == 0 }

func (q *queue) first() *waiter { return q.waiters.Front().Value.(*waiter) }

func (q *queue) push(w *waiter) {
	w.place = q.waiters.PushBack(w)
	q.appointHead()
}

// answer ends w's wait. Call appointHead after the last answer.
func (q *queue) answer(w *waiter, r reply) {
	q.waiters.Remove(w.place)
	w.place = nil
	w.replies <- r
}

// sweepDue paces sweeps by their cost, so that a long queue cannot keep the lock busy.
func (q *queue) sweepDue(now reading) bool {
	const perWaiter = time.Microsecond
	return (now.real - q.lastSweep).Abs() >= time.Duration(q.length())*perWaiter
}

// sweep answers each waiter for which failure returns an error.
func (q *queue) sweep(now reading, failure func(*waiter) error) {
	for place := q.waiters.Front(); place != nil; {
		w := place.Value.(*waiter)
		place = place.Next()
		if err := failure(w); err != nil {
			q.answer(w, reply{err: err})
		}
	}
	q.lastSweep = now.real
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
