package pool

import (
	"context"
	"errors"
	"strconv"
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
	pause  = 12 * time.Second
	skew   = 10 * time.Second
)

var (
	errLostReply = errors.New("the reply was lost")
	errFenced    = errors.New("fenced")
)

// A server is the memory backend, with the troubles of a real one. Tests run in bubbles, where its
// clock moves only when they sleep.
type server struct {
	Memory
	half                    int64
	fence                   int64
	clockError              time.Duration
	delay                   time.Duration // before a read reaches it
	lag                     time.Duration // before its reply comes back
	restarted, ignoreWrites bool
	durable, loseReplies    bool
	isNew                   bool
	late                    func() // delivers the swap that was held
	hold                    bool   // keep back the next swap, and fail it
	read, swaps             atomic.Int64
}

func (s *server) Read(ctx context.Context, workers []int64) (View, error) {
	time.Sleep(s.delay)
	v, err := s.Memory.Read(ctx, workers)
	v.NoFailover, v.Half, v.Reach, v.Ready = false, s.half, window+skew, v.Ready && !s.restarted
	v.LocalClock, v.Now, v.New = false, s.now(), s.isNew
	s.describeFence(&v)
	time.Sleep(s.lag)
	s.read.Add(int64(max(len(workers), len(v.Records))))
	return v, err
}

func (s *server) now() int64 { return time.Now().Add(s.clockError).UnixMilli() }

func (s *server) describeFence(v *View) {
	v.Fence, v.Version = s.fence, strconv.FormatInt(s.fence, 10)
	if left := millis(s.fence + 1 - v.Now); left > 0 {
		v.Fenced = func() error { return &guid.RetryError{After: left, Err: errFenced} }
	}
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
	var b Backend = s
	if s.durable {
		b = durableServer{s}
	}
	return New(b, "test", Settings{&[2]int64{first, last}, window, skew}, 64)
}

type durableServer struct{ *server }

func (s durableServer) SwapOwn(ctx context.Context, old, next Record) (int64, bool, error) {
	swapped, err := s.Swap(ctx, View{}, old, next)
	return s.now(), swapped, err
}

func (s durableServer) Pause(_ context.Context, v *View) error {
	s.fence = s.now() + pause.Milliseconds()
	s.describeFence(v)
	return nil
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

// onBoth runs a test on a durable server, and on one that is not.
func onBoth(t *testing.T, test func(*testing.T, *server)) {
	t.Helper()
	for name, durable := range map[string]bool{"durable": true, "forgetful": false} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, &server{durable: durable}) }) })
	}
}
