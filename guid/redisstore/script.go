package redisstore

import (
	"context"
	_ "embed" // for the script
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/snowguid/snowguid/guid"
)

//go:embed store.lua
var source string

var script = redis.NewScript(source)

// run runs the script. For a claim, a and b are the range of workers; otherwise they are the worker
// and its confirmed mark.
func (l *lease) run(ctx context.Context, op string, mark time.Time, a, b int64) (reply, error) {
	s, began := l.store, time.Now()
	// By default go-redis ignores ctx while it waits on a socket. A run that is left behind here
	// ends at the client's own timeout, and does no harm if it reaches Redis late.
	done := make(chan *redis.Cmd, 1)
	go func() {
		done <- script.Run(ctx, s.client, []string{s.key},
			op, l.layout, s.window.Milliseconds(), s.skew.Milliseconds(), l.token, mark.UnixMilli(), a, b)
	}()
	select {
	case <-ctx.Done():
		return nil, s.wrap(fmt.Errorf("no answer: %w", ctx.Err()))
	case cmd := <-done:
		r, err := cmd.StringSlice()
		if err != nil {
			return nil, s.wrap(err)
		}
		return r, s.refusal(r, time.Since(began))
	}
}

// A reply is the script's answer: a status and its details.
type reply []string

// number reads a detail that the script wrote as digits.
func (r reply) number(i int) int64 {
	n, _ := strconv.ParseInt(r[i], 10, 64)
	return n
}

func (r reply) duration(i int) time.Duration { return time.Duration(r.number(i)) * time.Millisecond }

// refusal turns any status but "ok" into an error. took is the request's round trip.
func (s *Store) refusal(r reply, took time.Duration) error {
	var err error
	switch r[0] {
	case "ok":
		return nil
	case "fenced":
		err = errors.New("the store is new, or Redis may have lost data, so earlier reservations must run out")
		return &guid.RetryError{After: r.duration(1), Err: s.wrap(err)}
	case "full":
		if err = guid.ErrNoWorker; r[2] != "" {
			err = fmt.Errorf("%w, and the record of worker %s is damaged", err, r[2])
		}
		if after := r.duration(1); after > 0 { // by then a dead holder's mark will have passed
			return &guid.RetryError{After: after, Err: s.wrap(err)}
		}
	case "lost":
		err = fmt.Errorf("%w: the worker's record is not ours any more", guid.ErrLeaseLost)
	case "skew":
		err = skewError(r.duration(1), r.duration(2), took)
	case "differs":
		switch err = fmt.Errorf("the hash has %s %.200q, not %q", r[1], r[2], r[3]); r[1] {
		case "layout":
			err = fmt.Errorf("%w: %w", guid.ErrInvalidLayout, err)
		case "window", "skew":
			err = fmt.Errorf("%w; to change it, stop all users, wait for the old window + skew, then delete the key", err)
		}
	case "info":
		err = fmt.Errorf("INFO is needed to notice restarts and failovers; allow it with +info in the ACL: %s", r[1])
	default:
		err = fmt.Errorf("the field %s is %s", r[1], r[0])
	}
	return s.wrap(err)
}

func skewError(ahead, limit, took time.Duration) error {
	switch {
	case ahead > 0:
		return fmt.Errorf("%w: it is %v ahead of Redis's, and the limit is %v", guid.ErrClockJump, ahead, limit)
	case -ahead-took <= limit:
		return fmt.Errorf("the request took %v, too long to compare clocks within %v", took, limit)
	}
	return fmt.Errorf("%w, against Redis's; the limit is %v", &guid.RollbackError{Behind: -ahead}, limit)
}
