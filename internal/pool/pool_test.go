package pool

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

const year = 365 * 24 * time.Hour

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
		onBoth(t, func(t *testing.T, s *server) {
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
		"damaged": {Damaged: true}, "far ahead": {Mark: 1 << 45}, "far ahead and owned": {Mark: 1 << 45, Token: "DEAD"},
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
			assert.Equal(t, bad.Damaged, strings.Contains(err.Error(), "worker 0 is damaged, and needs a reset"), name)
			assert.Equal(t, !bad.Damaged, strings.Contains(err.Error(), "if the clock is behind, correct it; a forced reset could repeat"), name)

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

func TestNoResetByAServerWhoseClockIsWrong(t *testing.T) {
	for _, off := range []time.Duration{-time.Hour, time.Hour} {
		bubble(t, func(t *testing.T, s *server) {
			l := claim(t, s.pool(0, 0))
			s.clockError = off
			require.ErrorContains(t, s.pool(0, 0).Reset(t.Context(), 0, true), "clock and the server's differ")
			assert.Equal(t, l.record.Token, s.records[0].Token)
		})
	}
}

func TestClaimAndReserveWaitForAFence(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		s.fence = time.Now().Add(pause).UnixMilli()
		_, err := s.pool(0, 1).Claim(t.Context(), layout(), time.Now())
		require.ErrorIs(t, err, errFenced)
		require.NoError(t, s.pool(0, 1).Reserve(t.Context(), layout(), 0, "backfill"))
		assert.Greater(t, s.now(), s.fence)
		l := claim(t, s.pool(0, 1))
		assert.Equal(t, []int64{1, s.fence}, []int64{l.record.Worker, l.floor})
	})
}

func TestReservedWorkerIsNotClaimedEvenWithoutItsToken(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		require.NoError(t, s.pool(0, 0).Reserve(t.Context(), layout(), 0, "backfill"))
		r := s.records[0]
		for _, r.Token = range []string{r.Token, ""} {
			s.records[0] = r
			_, err := s.pool(0, 0).Claim(t.Context(), layout(), time.Now())
			require.ErrorIs(t, err, guid.ErrNoWorker)
			assert.Equal(t, r, s.records[0])
		}
	})
}

func TestReserveRefusesAMarkThatIsAheadOfEitherClock(t *testing.T) {
	for _, serverAhead := range []time.Duration{-skew, skew} {
		bubble(t, func(t *testing.T, s *server) {
			s.clockError = serverAhead
			s.put(t, 0, serverAhead/2, "")
			require.ErrorIs(t, s.pool(0, 0).Reserve(t.Context(), layout(), 0, "backfill"), guid.ErrWorkerHeld, serverAhead)
			time.Sleep(skew / 2)
			require.NoError(t, s.pool(0, 0).Reserve(t.Context(), layout(), 0, "backfill"), serverAhead)
		})
	}
}

func TestBadPurposeChangesNothing(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		for _, purpose := range []string{"", "\xff", "a\x00", strings.Repeat("p", 256)} {
			require.ErrorContains(t, s.pool(0, 1).Reserve(t.Context(), layout(), 0, purpose), "the purpose must be")
		}
		assert.Empty(t, s.layout)
	})
}
