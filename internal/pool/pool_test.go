package pool

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

const year = 365 * 24 * time.Hour

func TestOnlyOneCopyOfALeaseKeepsTheWorker(t *testing.T) {
	for _, pending := range []bool{false, true} {
		bubble(t, func(t *testing.T, s *server) {
			first := claim(t, s.pool(0, 0))
			s.loseReplies = pending
			require.Equal(t, pending, renew(t, first) != nil)
			s.loseReplies = false
			second := *first
			require.NoError(t, renew(t, first))
			require.ErrorIs(t, renew(t, &second), guid.ErrLeaseLost)
			require.NoError(t, second.Release(t.Context(), time.Now()))
			require.NoError(t, renew(t, first))
		})
	}
}

func TestRenewalIsSafeToRepeat(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		l := claim(t, s.pool(0, 0))
		s.loseReplies = true
		for range 3 {
			require.ErrorIs(t, renew(t, l), errLostReply)
		}
		s.loseReplies, s.hold = false, true
		require.ErrorIs(t, renew(t, l), errLostReply)
		time.Sleep(time.Second)
		require.NoError(t, renew(t, l))
		s.late()
		assert.Equal(t, time.Now().Add(window).UnixMilli(), s.records[0].Mark)

		s.loseReplies = true
		require.ErrorIs(t, renew(t, l), errLostReply)
		s.loseReplies = false
		require.NoError(t, l.Release(t.Context(), time.Now()))
		assert.Equal(t, Record{Exists: true, Mark: time.Now().UnixMilli()}, s.records[0])
	})
}

func TestLateClaimCannotLowerAMark(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		s.hold = true
		_, err := s.pool(0, 0).Claim(t.Context(), layout(), time.Now())
		require.ErrorIs(t, err, errLostReply)
		time.Sleep(time.Hour)
		l := claim(t, s.pool(0, 0))
		s.late()
		require.NoError(t, renew(t, l))
	})
}

func TestForgottenHolderComesBackOnlyWhileItsMarkIsAhead(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		l := claim(t, s.pool(0, 0))
		time.Sleep(window)
		clear(s.records)
		require.NoError(t, renew(t, l))
		time.Sleep(window + ms)
		r := s.records[0]
		r.Inherited = true
		s.records[0] = r
		require.ErrorIs(t, renew(t, l), guid.ErrLeaseLost, "though the record has its token")
	})
}

func TestHolderKeepsItsWorkerOnAReplicaThatMissedItsRenewals(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		l := claim(t, s.pool(0, 0))
		stale := s.records[0]
		for range 3 {
			time.Sleep(10 * time.Second)
			require.NoError(t, renew(t, l))
		}
		s.records[0] = stale
		require.NoError(t, renew(t, l))

		s.records[0] = stale
		require.NoError(t, l.Release(t.Context(), time.Now()))
		assert.Equal(t, stale, s.records[0], "a release under a stale mark would uncover IDs")
	})
}

func TestClaimWhoseReplyIsLostSucceeds(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		s.loseReplies = true
		l := claim(t, s.pool(0, 0))
		s.loseReplies = false
		require.NoError(t, renew(t, l))
	})
}

func TestWritesThatHaveNoEffectAreAnError(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		s.put(t, 1, -time.Hour, "DEAD")
		l := claim(t, s.pool(0, 0))
		s.ignoreWrites = true
		_, err := s.pool(1, 20).Claim(t.Context(), layout(), time.Now())
		for _, err := range []error{err, renew(t, l), l.Release(t.Context(), time.Now()), s.pool(0, 0).Reset(t.Context(), 1, false)} {
			require.ErrorContains(t, err, "have no effect")
		}
	})
}

func TestClockMoreThanAWindowBehindIsRefusedWhateverTheSkew(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		_, err := New(s, "test", Settings{Window: time.Second, Skew: time.Hour}, 1).Claim(t.Context(), layout(), time.Now().Add(-time.Minute))
		require.ErrorContains(t, err, "the limit is 1s")
	})
}

func TestNoResetWhileTheRecordsMayBeStale(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		s.put(t, 1, -time.Hour, "ALIVE")
		s.restarted = true
		require.ErrorIs(t, s.pool(0, 1).Reset(t.Context(), 1, true), guid.ErrWorkerHeld)
	})
}

func TestClockTooFarFromTheServersReservesNothing(t *testing.T) {
	for off, want := range map[time.Duration]error{
		skew: nil, -skew: nil, skew + ms: guid.ErrClockJump, -skew - ms: guid.ErrClockRollback, 290 * year: guid.ErrClockJump,
	} {
		bubble(t, func(t *testing.T, s *server) {
			_, err := s.pool(0, 0).Claim(t.Context(), layout(), time.Now().Add(off))
			require.ErrorIs(t, err, want)
			assert.Equal(t, want == nil, s.layout != "", "a refused clock changes nothing")

			l := claim(t, s.pool(1, 1))
			before := s.records[1]
			require.ErrorIs(t, l.Extend(t.Context(), time.Now().Add(window+off)), want)
			assert.Equal(t, want != nil, before == s.records[1])
		})
	}
}

func TestSlowRequestIsTriedAgain(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		s.delay = 2 * skew
		_, err := s.pool(0, 0).Claim(t.Context(), layout(), time.Now())
		require.ErrorAs(t, err, new(*guid.RetryError))
		require.NotErrorIs(t, err, guid.ErrClockRollback)
		assert.Empty(t, s.records)
	})
}

func TestBadRecordCostsOnlyItsWorker(t *testing.T) {
	for name, bad := range map[string]Record{
		"damaged": {Damaged: true}, "far ahead": {Mark: 1 << 50}, "far ahead and owned": {Mark: 1 << 50, Token: "DEAD"},
	} {
		bubble(t, func(t *testing.T, s *server) {
			s.put(t, 0, 0, "")
			bad.Exists = true
			s.records[0] = bad
			require.EqualValues(t, 1, claim(t, s.pool(0, 1)).record.Worker, name)

			_, err := s.pool(0, 1).Claim(t.Context(), layout(), time.Now())
			var retry *guid.RetryError
			require.ErrorAs(t, err, &retry, name)
			assert.Equal(t, window+ms, retry.After, name)
			require.ErrorContains(t, err, "worker 0 is damaged or far ahead", name)

			require.ErrorIs(t, s.pool(0, 1).Reset(t.Context(), 0, false), guid.ErrUnsafeReset, name)
			assert.Equal(t, bad, s.records[0])
			require.NoError(t, s.pool(0, 1).Reset(t.Context(), 0, true), name)
			assert.LessOrEqual(t, claim(t, s.pool(0, 1)).floor, time.Now().Add(window).UnixMilli())
		})
	}
}

func TestListAndReset(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		host, err := os.Hostname()
		require.NoError(t, err)
		began, us := time.Now().UTC(), fmt.Sprintf("%.50s:%d", host, os.Getpid())
		claim(t, s.pool(9, 9))
		require.NoError(t, claim(t, s.pool(5, 5)).Release(t.Context(), began))
		time.Sleep(time.Hour)
		claim(t, s.pool(3, 3))
		p := s.pool(0, 0)
		want := []guid.WorkerInfo{
			{Worker: 3, State: guid.WorkerHeld, Holder: us, Mark: began.Add(time.Hour + window)},
			{Worker: 5, State: guid.WorkerFree, Mark: began},
			{Worker: 9, State: guid.WorkerExpired, Holder: us, Mark: began.Add(window)},
		}
		listed, err := p.List(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, listed)

		for worker, want := range map[int64]error{3: guid.ErrWorkerHeld, 4: guid.ErrInvalidWorker, 5: nil, 9: nil} {
			require.ErrorIs(t, p.Reset(t.Context(), worker, true), want)
		}
		want[2].State, want[2].Holder = guid.WorkerFree, ""
		listed, err = p.List(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, listed)
	})
}
