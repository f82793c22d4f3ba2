package pool

import (
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

// snapshot copies a lease, as a snapshot of its process would.
func snapshot(l *lease) *lease {
	other := *l
	other.pending = slices.Clone(l.pending)
	return &other
}

func TestOnlyOneCopyOfALeaseKeepsTheWorker(t *testing.T) {
	for _, before := range []func(*server){
		func(*server) {},
		func(s *server) { s.loseReplies = true }, // a write that happened, unconfirmed
		func(s *server) { s.hold = true },        // one that did not
	} {
		onBoth(t, func(t *testing.T, s *server) {
			first := claim(t, s.pool(0, 0))
			before(s)
			_ = renew(t, first)
			s.loseReplies = false
			second := snapshot(first)
			require.NoError(t, renew(t, first))
			require.ErrorIs(t, renew(t, second), guid.ErrLeaseLost)
			require.NoError(t, second.Release(t.Context(), time.Now()))
			require.NoError(t, renew(t, first))
		})
	}
}

// A guest keeps its snapshot's clock, which is then far behind the server's.
func TestRestoredSnapshotLearnsOfItsLossWhateverItsClock(t *testing.T) {
	for _, closed := range []bool{false, true} {
		onBoth(t, func(t *testing.T, s *server) {
			first := claim(t, s.pool(0, 0))
			second := snapshot(first)
			require.NoError(t, renew(t, first))
			if closed {
				require.NoError(t, first.Release(t.Context(), time.Now()))
			}
			s.clockError = 144 * time.Second
			require.ErrorIs(t, renew(t, second), guid.ErrLeaseLost)
		})
	}
}

func TestRenewalIsSafeToRepeat(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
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

func TestClaimWhoseAnswerNeverCameIsReleasedByTheNext(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		p := s.pool(0, 0)
		s.hold = true
		_, err := p.Claim(t.Context(), layout(), time.Now())
		require.ErrorIs(t, err, errLostReply)
		s.late()
		require.NotEmpty(t, s.records[0].Token)
		l := claim(t, p)
		assert.Zero(t, l.floor, "it issued nothing")

		require.NoError(t, l.Release(t.Context(), time.Now()))
		s.hold = true
		_, err = p.Claim(t.Context(), layout(), time.Now())
		require.ErrorIs(t, err, errLostReply)
		other := claim(t, s.pool(0, 0))
		_, err = p.Claim(t.Context(), layout(), time.Now())
		require.ErrorIs(t, err, guid.ErrNoWorker)
		require.NoError(t, renew(t, other), "another's claim is left alone")
	})
}

func TestAbandonedClaimFromBeforeALossIsNotReleased(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		p := s.pool(0, 0)
		s.hold = true
		_, err := p.Claim(t.Context(), layout(), time.Now())
		require.ErrorIs(t, err, errLostReply)
		s.late()
		inherited := s.records[0]
		inherited.Inherited = true
		s.records[0] = inherited
		_, err = p.Claim(t.Context(), layout(), time.Now())
		require.ErrorIs(t, err, guid.ErrNoWorker)
		assert.Equal(t, inherited, s.records[0])
	})
}

func TestLateClaimCannotLowerAMark(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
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
	onBoth(t, func(t *testing.T, s *server) {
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

func TestHolderTakesBackARecordOlderThanItsOwn(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		p := s.pool(0, 0)
		backups := map[string]Record{}
		earlier := claim(t, p)
		require.NoError(t, renew(t, earlier))
		backups["held by its predecessor"] = s.records[0]
		time.Sleep(time.Second)
		require.NoError(t, earlier.Release(t.Context(), time.Now()))
		backups["free"] = s.records[0]
		l := claim(t, p)
		backups["its own, long ago"] = s.records[0]
		for range 40 {
			time.Sleep(10 * time.Second)
			require.NoError(t, renew(t, l))
		}
		assert.Zero(t, s.fence)
		for name, backup := range backups {
			time.Sleep(2 * pause)
			s.records[0] = backup
			require.NoError(t, renew(t, l), name)
			assert.Equal(t, time.Now().Add(window).UnixMilli(), s.records[0].Mark, name)
			assert.Equal(t, s.durable, s.fence == time.Now().Add(pause).UnixMilli(), "it begins a pause")
		}
	})
}

// The claim was made in the middle of a restore, and so found no record.
func TestHolderTakesBackARecordThatWasReleasedBeforeItsClaim(t *testing.T) {
	for released, want := range map[time.Duration]error{-time.Hour: nil, -ms: nil, 0: guid.ErrLeaseLost} {
		onBoth(t, func(t *testing.T, s *server) {
			l := claim(t, s.pool(0, 0))
			s.put(t, 0, released, "")
			require.ErrorIs(t, renew(t, l), want, released)
		})
	}
}

func TestALeaseLostToAReservationCountsForAWindow(t *testing.T) {
	for _, c := range []struct{ reserved, missing bool }{{true, true}, {true, false}, {false, false}} {
		bubble(t, func(t *testing.T, s *server) {
			s.durable = true
			p := s.pool(0, 0)
			l := claim(t, p)
			if s.put(t, 0, time.Second, ""); c.reserved {
				s.records[0] = Record{Exists: true, Mark: Forever, Floor: Forever}
			}
			s.restarted = c.missing
			require.ErrorIs(t, renew(t, l), guid.ErrLeaseLost)
			s.restarted = false
			require.NoError(t, l.Release(t.Context(), time.Now()))

			time.Sleep(window - ms)
			assert.Equal(t, c.reserved, p.holding(), c)
			time.Sleep(ms)
			assert.False(t, p.holding(), c)
		})
	}
}

func TestSlowServerDoesNotReviveALeaseThatRanOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{durable: true}
		l := claim(t, s.pool(0, 0))
		backup := maps.Clone(s.records)
		require.NoError(t, renew(t, l))
		time.Sleep(window + skew + time.Second)
		claim(t, s.pool(0, 0))
		s.records, s.clockError = backup, -time.Hour
		require.ErrorIs(t, renew(t, l), guid.ErrLeaseLost)
	})
}

func TestSlowServerDoesNotLetALeaseThatRanOutWriteItsMark(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		l, last := claim(t, s.pool(0, 0)), time.Now()
		time.Sleep(window + skew + time.Second)
		claim(t, s.pool(0, 0))
		clear(s.records)
		s.clockError = -time.Hour
		require.NoError(t, l.Release(t.Context(), last))
		assert.Empty(t, s.records, "its successor's worker would show as free")
	})
}

// The holder's clocks stand still while its machine is frozen.
func TestSlowHolderDoesNotReviveALeaseThatRanOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{durable: true}
		l := claim(t, s.pool(0, 0))
		s.clockError = 2 * window
		_, err := s.pool(0, 0).Claim(t.Context(), layout(), time.Now().Add(s.clockError))
		require.NoError(t, err)
		clear(s.records)
		require.ErrorIs(t, renew(t, l), guid.ErrLeaseLost)
	})
}

func TestClaimIsOrderedAfterATokenThatIsAheadOfTheClock(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		s.put(t, 0, -time.Hour, TokenAfter(s.now()+1000))
		backup := maps.Clone(s.records)
		l := claim(t, s.pool(0, 0))
		s.records = backup
		require.NoError(t, renew(t, l))
	})
}

func TestHolderReadsTheStoreEveryTenMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{durable: true}
		l := claim(t, s.pool(0, 0))
		s.read.Store(0)
		for range 119 {
			time.Sleep(10 * time.Second)
			require.NoError(t, renew(t, l))
		}
		assert.EqualValues(t, 1, s.read.Load(), "in just under twenty minutes")

		time.Sleep(20 * time.Second)
		s.hold = true
		require.ErrorIs(t, renew(t, l), errLostReply)
		require.NoError(t, renew(t, l))
		assert.EqualValues(t, 2, s.read.Load(), "after a failure, the next renewal is a short one")
	})
}

func TestHolderYieldsToALaterClaimOnARestoredServer(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		cutOff := claim(t, s.pool(0, 0))
		require.NoError(t, renew(t, cutOff))
		clear(s.records)
		time.Sleep(pause)
		newcomer := claim(t, s.pool(0, 0))
		require.ErrorIs(t, renew(t, cutOff), guid.ErrLeaseLost)
		require.NoError(t, renew(t, newcomer))
	})
}

func TestLeaseThatRanOutTrustsItsTokenOnlyIfNothingWasLost(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		l := claim(t, s.pool(0, 0))
		time.Sleep(2 * window)
		require.NoError(t, renew(t, l))
		time.Sleep(2 * window)
		s.fence = s.now() - 1
		require.ErrorIs(t, renew(t, l), guid.ErrLeaseLost)
	})
}

// After a step back, the holder asks for less than it has already used.
func TestRewrittenRecordKeepsTheHighestConfirmedMark(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		l, highest := claim(t, s.pool(0, 0)), time.Now().Add(window+skew)
		require.NoError(t, l.Extend(t.Context(), highest))
		clear(s.records)
		require.NoError(t, renew(t, l))
		assert.Equal(t, highest.UnixMilli(), s.records[0].Mark)
	})
}

// A holder's release lowers the mark, which must still cover what others may have used.
func TestRewrittenRecordKeepsAnInheritedFloor(t *testing.T) {
	for name, lose := range map[string]func(s *server, floor int64){
		"of its claim": func(*server, int64) {},
		"of the fence": func(s *server, floor int64) { s.fence = floor },
		"of a record":  func(s *server, floor int64) { s.records[0] = Record{Exists: true, Inherited: true, Mark: floor} },
	} {
		bubble(t, func(t *testing.T, s *server) {
			s.put(t, 0, time.Second, "")
			l := claim(t, s.pool(0, 0))
			clear(s.records)
			lose(s, l.floor+1000)
			want := max(l.floor, s.fence, s.records[0].Mark)
			require.NoError(t, renew(t, l))
			require.NoError(t, l.Release(t.Context(), time.Now()))
			assert.Equal(t, want, s.records[0].Mark, name)
		})
	}
}

func TestReleaseOfALostRecordWritesItsMark(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		l, last := claim(t, s.pool(0, 0)), time.Now().Add(window/2)
		clear(s.records)
		require.NoError(t, l.Release(t.Context(), last))
		assert.Equal(t, s.durable, s.fence > 0, "it begins a pause")
		time.Sleep(pause + ms)
		assert.Equal(t, last.UnixMilli(), claim(t, s.pool(0, 0)).floor)
	})
}

func TestOnlyADurableServersWrongClockLetsHoldersRenew(t *testing.T) {
	for _, off := range []time.Duration{-time.Hour, -30 * time.Second, 30 * time.Second, time.Hour} {
		onBoth(t, func(t *testing.T, s *server) {
			l := claim(t, s.pool(0, 1))
			s.clockError = off
			for range 20 {
				time.Sleep(10 * time.Second)
				s.loseReplies = true // so that the next renewal has to read
				require.Error(t, renew(t, l))
				s.loseReplies = false
				require.Equal(t, s.durable, renew(t, l) == nil)
				measured, limit := clockLease{l}.Skew()
				require.Equal(t, []time.Duration{off, skew}, []time.Duration{measured, limit})
			}
			_, err := s.pool(0, 1).Claim(t.Context(), layout(), time.Now())
			require.ErrorContains(t, err, "this host's clock and the server's differ")
		})
	}
}

func TestMarkThatLeapsNeedsTheServerToAgree(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		s.durable = true
		l := claim(t, s.pool(0, 0))
		extend := func(by time.Duration) error { return l.Extend(t.Context(), time.Now().Add(window+by)) }
		require.NoError(t, extend(skew))
		require.ErrorIs(t, extend(2*skew), guid.ErrClockJump, "small steps add up")
		s.clockError = time.Hour
		require.NoError(t, extend(time.Hour))
		s.clockError, _ = 0, s.read.Swap(0)
		require.NoError(t, extend(time.Hour), "from then on it keeps pace")
		assert.Zero(t, s.read.Load())
	})
}
