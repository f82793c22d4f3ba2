package pool

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

const (
	ms     = time.Millisecond
	window = time.Minute
	skew   = 10 * time.Second
)

var errLostReply = errors.New("the reply was lost")

// A server is the memory backend, with the troubles of a real one. Tests run in bubbles, where its
// clock moves only when they sleep.
type server struct {
	Memory
	half                    int64
	delay                   time.Duration // before a read reaches it
	lag                     time.Duration // before its reply comes back
	restarted, ignoreWrites bool
	loseReplies             bool
	late                    func() // delivers the swap that was held
	hold                    bool   // keep back the next swap, and fail it
	read, swaps             atomic.Int64
}

func (s *server) Read(ctx context.Context, workers []int64) (View, error) {
	time.Sleep(s.delay)
	v, err := s.Memory.Read(ctx, workers)
	v.NoFailover, v.Half, v.Reach, v.Ready = false, s.half, window+skew, v.Ready && !s.restarted
	v.LocalClock = false
	time.Sleep(s.lag)
	s.read.Add(int64(max(len(workers), len(v.Records))))
	return v, err
}

func (s *server) Swap(ctx context.Context, v View, old, next Record) (bool, error) {
	s.swaps.Add(1)
	if s.ignoreWrites {
		return false, nil
	}
	if s.hold {
		s.hold, s.late = false, func() { _, _ = s.Memory.Swap(ctx, v, old, next) }
		return false, errLostReply
	}
	swapped, err := s.Memory.Swap(ctx, v, old, next)
	if s.loseReplies {
		return false, errLostReply
	}
	return swapped, err
}

func (s *server) pool(first, last int64) *Pool {
	return New(s, "test", Settings{&[2]int64{first, last}, window, skew}, 64)
}

// put writes a record whose mark is d from now.
func (s *server) put(t *testing.T, worker int64, d time.Duration, token string) {
	require.NoError(t, s.Open(t.Context(), View{}, layout().String()))
	s.records[worker] = Record{Worker: worker, Exists: true, Mark: time.Now().Add(d).UnixMilli(), Token: token}
}

func layout() guid.Layout {
	l := guid.Sonyflake()
	l.Epoch = time.Unix(0, 0)
	return l
}

func claim(t *testing.T, p *Pool) *lease {
	t.Helper()
	l, err := p.Claim(t.Context(), layout(), time.Now())
	require.NoError(t, err)
	return l.(clockLease).lease
}

func renew(t *testing.T, l *lease) error { return l.Extend(t.Context(), time.Now().Add(window)) }

func bubble(t *testing.T, test func(*testing.T, *server)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, new(server)) })
}
