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
	// doubtfulFor is how long a worker that was never released is likelier to be in use on another
	// primary than one of the other half is.
	doubtfulFor = 10 * time.Minute
)

// A rank says how good a worker is to claim. Lower is better. Each one marked Other is the same for
// a worker of the other half.
type rank int

const (
	fresh     rank = iota // unused, or idle for a day
	released              // by a recent owner
	abandoned             // never released: its owner may only be paused, or talking to another primary
	freshOther
	releasedOther
	abandonedOther
	doubtful // abandoned just now
	doubtfulOther
	ahead // its mark has not passed on the caller's clock, which would have to wait
	unavailable
)

// A Search is the order in which a claim tries the workers First to Last.
//
// The choice is random so that a store which has forgotten a holder is unlikely to hand out that
// very worker, and so that processes which start together do not fight over one record.
type Search struct {
	First, Last int64
	Now         int64 // the caller's clock
	// Contended is set after a race was lost. One released worker is then as good as another.
	Contended bool
}

// probe is how many workers of each half a claim reads. It reads them all only if none of those will
// do, so its cost is flat until the pool is nearly full.
const probe = 32

// Candidates yields records of the latest view, best first, and calls read for more only when they
// are needed. It ends when read returns false. A nil list of workers means all.
func (s Search) Candidates(read func(workers []int64) (View, bool)) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		offer := func(asked []int64, worst rank) bool {
			v, ok := read(asked)
			if !ok {
				return false
			}
			if asked == nil { // no more are needed than exist, and one of each half that does not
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
			offer(s.sample(probe), ahead)
		} else if offer(s.sample(probe), abandonedOther) {
			offer(nil, ahead)
		}
	}
}

// sample returns up to each even and each odd workers, in random order.
func (s Search) sample(each int64) (workers []int64) {
	for first := s.First; first <= s.Last && first-s.First < 2; first++ {
		size := (s.Last-first)/2 + 1
		taken := map[int64]bool{}
		for top := size - min(each, size); top < size; top++ { // Floyd's sampling
			i := rand.Int64N(top + 1)
			if taken[i] {
				i = top
			}
			taken[i], workers = true, append(workers, first+2*i)
		}
	}
	rand.Shuffle(len(workers), func(i, j int) { workers[i], workers[j] = workers[j], workers[i] })
	return workers
}

func (s Search) sorted(v *View, workers []int64, worst rank) (records []Record) {
	for _, worker := range workers {
		if r := v.record(worker); s.rank(v, &r) <= worst {
			records = append(records, r)
		}
	}
	slices.SortStableFunc(records, func(a, b Record) int {
		rank := s.rank(v, &a)
		if c := cmp.Compare(rank, s.rank(v, &b)); c != 0 || rank == fresh || rank == freshOther || s.Contended && (rank == released || rank == releasedOther) {
			return c
		}
		return cmp.Compare(a.Mark, b.Mark)
	})
	return records
}

func (s Search) rank(v *View, r *Record) rank {
	var other rank
	if !v.Whole && r.Worker%2 != v.Half {
		other = freshOther
	}
	switch {
	case r.Damaged || r.reserved(v.Now):
		return unavailable
	case !r.Exists || s.Now-r.Mark > idleAfter.Milliseconds():
		return fresh + other
	case r.Mark > s.Now:
		return ahead
	case r.Token == "":
		return released + other
	case s.Now-r.Mark > doubtfulFor.Milliseconds():
		return abandoned + other
	}
	return doubtful + min(other, 1)
}
