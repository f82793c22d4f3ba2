package compare

import (
	"slices"
	"time"
)

// Pause is the sleep before each call that [AfterSleep] times.
const Pause = time.Millisecond

// turn is how many calls in a row are timed before the next scheme has its go. If schemes swapped
// after every call, each would idle for far longer than Pause, and be warmed by its neighbour.
const turn = 8

// A Call makes one ID or a burst of them, in memory set aside beforehand. It is not safe for concurrent use.
type Call func() error

// AfterSleep times each of calls n times, one call after each Pause, and returns their medians in
// nanoseconds. An empty call is timed among them: its median is returned, and taken off the others.
// What is left can be zero or less, if the [Stopwatch] is too coarse.
func AfterSleep(calls []Call, n int) (net []float64, empty float64, err error) {
	return afterSleep(calls, n, stamp)
}

func afterSleep(calls []Call, n int, stamp func() int64) (net []float64, empty float64, err error) {
	calls = append([]Call{burst(func([]int64) error { return nil }, 1)}, calls...)
	counts := make([][]float64, len(calls))
	for i := range counts {
		counts[i] = make([]float64, n)
	}
	began, first := time.Now(), stamp()
	for done := 0; done < n; done += turn {
		for i, call := range calls {
			if err := call.takeTurn(counts[i][done:min(done+turn, n)], stamp); err != nil {
				return nil, 0, err
			}
		}
	}
	nsPerCount := float64(time.Since(began)) / float64(stamp()-first)
	empty = Median(counts[0]) * nsPerCount
	for _, c := range counts[1:] {
		net = append(net, Median(c)*nsPerCount-empty)
	}
	return net, empty, nil
}

// takeTurn fills counts. It opens with an untimed call, so that every timed one follows a call of
// its own scheme by one Pause.
func (c Call) takeTurn(counts []float64, stamp func() int64) error {
	err := c()
	for i := 0; i < len(counts) && err == nil; i++ {
		time.Sleep(Pause)
		start := stamp()
		err = c()
		counts[i] = float64(stamp() - start)
	}
	return err
}

func burst[T any](fill func([]T) error, n int) Call {
	ids := make([]T, n)
	return func() error { return fill(ids) }
}

// Median returns the middle one of values, or the higher of the middle two.
func Median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
