package pool

import (
	"cmp"
	"iter"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	idleAfter = 24 * time.Hour
	// recentFor is how long after its lease expired a worker is likelier to be in use on another
	// primary than one of the other half is.
	recentFor = 10 * time.Minute
)

// A rank is the sort key of a worker that could be claimed. Its fields are compared in order, and
// lower is better.
type rank struct {
	risk risk
	// half is 1 in the half that the previous primary drew from. This one may have missed its last claims.
	half int
	// kind is 1 for a starter worker in a store that is not new, and for any other worker in one that is.
	kind    int
	lastUse lastUse
	mark    int64 // 0 where the choice is random
}

type risk int

const (
	spare           risk = iota
	recentlyExpired      // its owner may only be frozen, or talking to another primary
	markAhead            // of the caller's clock, which would have to wait
)

type lastUse int

const (
	idle lastUse = iota // never used, or not for a day
	released
	expired
)

func (a rank) compare(b rank) int {
	return cmp.Or(cmp.Compare(a.risk, b.risk), cmp.Compare(a.half, b.half), cmp.Compare(a.kind, b.kind),
		cmp.Compare(a.lastUse, b.lastUse), cmp.Compare(a.mark, b.mark))
}

// A Search is the order in which a claim tries the workers First to Last.
//
// The choice is random so that a store which has forgotten a holder is unlikely to hand out that
// very worker, and so that processes which start together do not fight over one record. Taking the
// oldest mark first would make a restored backup repeat the very claims that it has lost.
type Search struct {
	First, Last int64
	Now         int64 // the caller's clock
	// Starters keeps one worker in eight, the starter workers, for the time when the view is New.
	//
	// A durable store that is empty grants claims at once, so that a first start is immediate. But it
	// may be in the middle of a restore, with holders that it knows nothing of. Those have no starter
	// workers, unless they were among the store's very first, or their half had no others to spare.
	Starters bool
}

// The starter workers are 7, 15, 23 and so on. They are odd, because a new store draws from the odd half.
const firstStarter, starterEvery = 7, 8

// probe is how many workers of each half a claim reads, and how many starter workers. It reads them all
// only if none of those will do, so its cost is flat until the pool is nearly full.
const probe = 32

// Candidates yields records of the latest view, best first, and calls read for more only when they
// are needed. It ends when read returns false. A nil list of workers means all.
func (s Search) Candidates(read func(workers []int64) (View, bool)) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		offer := func(asked []int64, worst risk) bool {
			v, ok := read(asked)
			if !ok {
				return false
			}
			if asked == nil { // one more than have a record, so that an unused worker is among them if there is one
				asked = s.sample(int64(len(v.Records)) + 1)
			}
			for _, r := range s.sorted(&v, asked, worst) {
				if !yield(r) {
					return false
				}
			}
			return true
		}
		if s.Last-s.First < 2*probe {
			offer(s.sample(probe), markAhead)
		} else if offer(s.sample(probe), spare) {
			offer(nil, markAhead)
		}
	}
}

// sample returns up to each even, each odd and each starter workers, in random order.
func (s Search) sample(each int64) []int64 {
	workers := append(s.draw(each, 0, 2), s.draw(each, 1, 2)...)
	if s.Starters {
		workers = append(workers, s.draw(each, firstStarter, starterEvery)...)
		slices.Sort(workers)
		workers = slices.Compact(workers)
	}
	rand.Shuffle(len(workers), func(i, j int) { workers[i], workers[j] = workers[j], workers[i] })
	return workers
}

// draw returns up to n different workers, at random among those for which worker % step is remainder.
func (s Search) draw(n, remainder, step int64) (workers []int64) {
	first := s.First + (remainder-s.First%step+step)%step
	if first > s.Last {
		return nil
	}
	size, taken := (s.Last-first)/step+1, map[int64]bool{}
	for top := size - min(n, size); top < size; top++ { // Floyd's sampling
		i := rand.Int64N(top + 1)
		if taken[i] {
			i = top
		}
		taken[i], workers = true, append(workers, first+step*i)
	}
	return workers
}

// sorted returns the records of those workers that can be claimed at no worse a risk, best first.
func (s Search) sorted(v *View, workers []int64, worst risk) (records []Record) {
	for _, worker := range workers {
		if r := v.record(worker); !r.Damaged && r.Mark != Forever && !r.leased(v.Now) && s.rank(v, &r).risk <= worst {
			records = append(records, r)
		}
	}
	slices.SortStableFunc(records, func(a, b Record) int { return s.rank(v, &a).compare(s.rank(v, &b)) })
	return records
}

func (s Search) rank(v *View, r *Record) rank {
	var k rank
	if !v.NoFailover && r.Worker%2 != v.Half {
		k.half = 1
	}
	if starter := r.Worker%starterEvery == firstStarter; s.Starters && starter != v.New {
		k.kind = 1
	}
	switch age := s.Now - r.Mark; {
	case !r.Exists || age > idleAfter.Milliseconds():
		k.lastUse = idle
	case age < 0:
		return rank{risk: markAhead, mark: r.Mark}
	case r.Token == "":
		k.lastUse = released
	case age > recentFor.Milliseconds():
		k.lastUse = expired
	default:
		return rank{risk: recentlyExpired, half: k.half, mark: r.Mark}
	}
	return k
}
