package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/snowguid/snowguid/guid"
)

const (
	maxCount = 10_000
	// A batch is a request for more than this. Batches take turns, so that those which wait hold no memory.
	maxSmall     = 64
	batchTimeout = 10 * time.Second
)

// limits are semaphores on the requests for IDs.
type limits struct {
	open    chan struct{} // all of them
	future  chan struct{} // those that wait for the clock to pass their after; far fewer, so that they leave room
	batches chan struct{} // being filled: enough to keep the worker busy
}

func newLimits() limits {
	return limits{make(chan struct{}, 4096), make(chan struct{}, 256), make(chan struct{}, 32)}
}

func tryEnter(places chan<- struct{}) bool {
	select {
	case places <- struct{}{}:
		return true
	default:
		return false
	}
}

// A scratch is the memory for one answer.
type scratch struct {
	ids  []guid.ID
	text []byte
}

// Small answers have their own pool, or each would come to hold a batch's memory.
var smallScratch, batchScratch = sync.Pool{New: newScratch}, sync.Pool{New: newScratch}

func newScratch() any { return new(scratch) }

func (a *api) issue(w http.ResponseWriter, r *http.Request) error {
	count, after, err := parseQuery(r.URL.RawQuery)
	if err != nil {
		return err
	}
	if !tryEnter(a.open) {
		return errors.New("too many requests are waiting for IDs")
	}
	defer func() { <-a.open }()
	first, err := a.first(r.Context(), after)
	if err != nil {
		return err
	}
	pool := &smallScratch
	if count > maxSmall {
		pool = &batchScratch
	}
	s, err := a.answer(r.Context(), pool, first, count)
	if err != nil {
		return err
	}
	defer pool.Put(s)
	if count > maxSmall { // net/http counts only short answers itself
		w.Header().Set("Content-Length", strconv.Itoa(len(s.text)))
	}
	_, _ = w.Write(s.text)
	return nil
}

func parseQuery(raw string) (count int, after guid.ID, err error) {
	if raw == "" {
		return 1, 0, nil
	}
	query, err := url.ParseQuery(raw)
	if err != nil {
		return 0, 0, badRequest("the query: %.100s", err.Error())
	}
	count = 1
	for name, values := range query {
		switch {
		case name != "count" && name != "after":
			return 0, 0, badRequest("unknown parameter %.40q; there are count and after", name)
		case len(values) > 1:
			return 0, 0, badRequest("%s is given more than once", name)
		case name == "after":
			if after, err = guid.Parse(values[0]); err != nil {
				return 0, 0, badRequest("after: %w", err)
			}
		default:
			if count, err = strconv.Atoi(values[0]); err != nil || count < 1 || count > maxCount {
				return 0, 0, badRequest("count %.40q is not a number from 1 to %d", values[0], maxCount)
			}
		}
	}
	return count, after, nil
}

// first returns an ID above after, and so makes every later one larger too. Without an after it returns 0.
func (a *api) first(ctx context.Context, after guid.ID) (guid.ID, error) {
	if after == 0 {
		return 0, nil
	}
	if after >= a.layout.MinID(time.Now().Add(a.layout.Tick)) {
		if !tryEnter(a.future) {
			return 0, errors.New("too many requests are waiting for the clock to pass their after")
		}
		defer func() { <-a.future }()
	}
	id, err := a.g.NextAfter(ctx, after)
	if errors.Is(err, guid.ErrFutureID) && !errors.Is(err, guid.ErrClockStalled) {
		return 0, badRequest("after: %w", err)
	}
	return id, err
}

// answer returns a scratch from pool whose text has count IDs, of which one may be given.
func (a *api) answer(ctx context.Context, pool *sync.Pool, first guid.ID, count int) (*scratch, error) {
	if count > maxSmall {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, batchTimeout)
		defer cancel()
		select {
		case a.batches <- struct{}{}:
			defer func() { <-a.batches }()
		case <-ctx.Done():
			return nil, fmt.Errorf("too many requests are waiting for IDs: %w", ctx.Err())
		}
	}
	s := pool.Get().(*scratch)
	s.ids = slices.Grow(s.ids[:0], count)[:count]
	rest := s.ids
	if first != 0 {
		s.ids[0], rest = first, rest[1:]
	}
	if err := a.g.Fill(ctx, rest); err != nil {
		pool.Put(s)
		return nil, err
	}
	text := append(slices.Grow(s.text[:0], 22*count+16), `{"ids":[`...)
	for _, id := range s.ids {
		text = append(strconv.AppendInt(append(text, '"'), int64(id), 10), `",`...)
	}
	text = append(text[:len(text)-1], "]}\n"...)
	s.text = text
	return s, nil
}
