package main

import (
	"context"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/snowguid/snowguid/guid"
)

const (
	maxCount = 10_000
	// A batch is a request for more than this. Batches take turns, so that those which wait hold no memory.
	maxSmall     = 64
	batchTimeout = 10 * time.Second // for a turn
)

var errBusy = busy.errorf("too many requests are waiting for IDs")

// limits are semaphores on the requests for IDs.
type limits struct {
	open    chan struct{} // all of them
	future  chan struct{} // those that wait for the clock to pass their after; far fewer, so that they leave room
	batches chan struct{} // being filled: enough to keep the worker busy, and no more than it fills in a second
}

func newLimits(l guid.Layout) limits {
	batches := min(max(math.Ldexp(1, l.SequenceBits)/l.Tick.Seconds()/maxCount, 1), 32)
	return limits{make(chan struct{}, 4096), make(chan struct{}, 256), make(chan struct{}, int(batches))}
}

func tryEnter(places chan<- struct{}) bool {
	select {
	case places <- struct{}{}:
		return true
	default:
		return false
	}
}

func (a *api) issue(w http.ResponseWriter, r *http.Request) error {
	count, after, err := parseQuery(r.URL.RawQuery)
	if err != nil {
		return err
	}
	g, err := a.supervisor.generator() // once, because only one generator's IDs are sure to increase
	if err != nil {
		return err
	}
	if !tryEnter(a.open) {
		return errBusy
	}
	defer func() { <-a.open }()
	first, err := a.first(r.Context(), g, after)
	if err != nil {
		return err
	}
	runs, err := a.fill(r.Context(), g, first, count, make([]idRun, 0, 4))
	if err == nil {
		writeIDs(w, runs)
	}
	return err
}

func parseQuery(raw string) (count int, after guid.ID, err error) {
	if raw == "" {
		return 1, 0, nil
	}
	query, err := url.ParseQuery(raw)
	if err != nil {
		return 0, 0, badRequest.errorf("the query: %.100s", err.Error())
	}
	count = 1
	for name, values := range query {
		switch {
		case name != "count" && name != "after":
			return 0, 0, badRequest.errorf("unknown parameter %.40q; there are count and after", name)
		case len(values) > 1:
			return 0, 0, badRequest.errorf("%s is given more than once", name)
		case name == "after":
			if after, err = guid.Parse(values[0]); err != nil {
				return 0, 0, badRequest.errorf("after: %w", err)
			}
		default:
			if count, err = strconv.Atoi(values[0]); err != nil || count < 1 || count > maxCount {
				return 0, 0, badRequest.errorf("count %.40q is not a number from 1 to %d", values[0], maxCount)
			}
		}
	}
	return count, after, nil
}

// first returns an ID above after, and so makes every later one larger too. Without an after it returns 0.
func (a *api) first(ctx context.Context, g *guid.GUID, after guid.ID) (guid.ID, error) {
	if after == 0 {
		return 0, nil
	}
	if l := &a.supervisor.layout; after >= l.MinID(a.supervisor.now().Add(l.Tick)) {
		if !tryEnter(a.future) {
			return 0, busy.errorf("too many requests are waiting for the clock to pass their after")
		}
		defer func() { <-a.future }()
	}
	return g.NextAfter(ctx, after)
}

// An idRun is IDs that are evenly spaced, as those of one tick are. An answer is kept as runs while
// it is written, so that a client who is slow to read holds little memory.
type idRun struct {
	first, step guid.ID
	count       int
}

var (
	idBuffers   = sync.Pool{New: func() any { return new([maxCount]guid.ID) }}
	textBuffers = sync.Pool{New: func() any { return new([24 << 10]byte) }}
)

// fill appends count IDs to runs. The first of them is given, unless it is 0.
func (a *api) fill(ctx context.Context, g *guid.GUID, first guid.ID, count int, runs []idRun) ([]idRun, error) {
	ids := make([]guid.ID, maxSmall)
	if count > maxSmall {
		select {
		case a.batches <- struct{}{}:
			defer func() { <-a.batches }()
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(batchTimeout):
			return nil, errBusy
		}
		buffer := idBuffers.Get().(*[maxCount]guid.ID)
		defer idBuffers.Put(buffer)
		ids = buffer[:]
	}
	rest := ids[:count]
	if first != 0 {
		ids[0], rest = first, rest[1:]
	}
	if err := g.Fill(ctx, rest); err != nil {
		return nil, err
	}
	for ids = ids[:count]; len(ids) > 0; {
		run := idRun{first: ids[0], step: ids[min(1, len(ids)-1)] - ids[0], count: 1}
		for run.count < len(ids) && ids[run.count]-ids[run.count-1] == run.step {
			run.count++
		}
		runs, ids = append(runs, run), ids[run.count:]
	}
	return runs, nil
}

func writeIDs(w io.Writer, runs []idRun) {
	buffer := textBuffers.Get().(*[24 << 10]byte)
	defer textBuffers.Put(buffer)
	text := buffer[:copy(buffer[:], `{"ids":[`)]
	for _, run := range runs {
		for i := range guid.ID(run.count) {
			if len(text) > len(buffer)-32 {
				if _, err := w.Write(text); err != nil {
					return
				}
				text = text[:0]
			}
			text = append(strconv.AppendInt(append(text, '"'), int64(run.first+i*run.step), 10), `",`...)
		}
	}
	_, _ = w.Write(append(text[:len(text)-1], "]}\n"...))
}
