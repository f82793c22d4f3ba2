package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/pool"
)

// pauseFor is the longest time between a holder's renewals, and 2 s for the renewal itself. So every
// holder that can reach the database notices a loss within it.
const pauseFor = 12 * time.Second

var (
	errPaused = errors.New("the store may have lost rows, so running generators get 12s to write their records again " +
		"(this follows a failover, a restore, a copied database or a cloned template, and a TRUNCATE, DELETE or rebuild of its tables)")
	errNoKey = errors.New("snowguid_stores or snowguid_workers has no primary key; wait for a restore to end, or add the keys of Dialect.Schema")
)

// A history is one unbroken line of the database's commits. A promotion, a restore, a move and a
// truncated table each begin another, which may lack the last claims of the one before.
//
//  1. A history is recorded before it grants a claim.
//  2. It begins with a pause, in which it grants none, so that holders can write their records again.
//  3. It takes the other half of the workers than the latest history that could grant claims.
//
// The exception is the first history of an empty database. It has no pause, so that a first start is
// immediate. But the database may only have been emptied, so for as long as the pause would have
// lasted, it hands out the starter workers of [pool.Search].
//
// Times are the server's, in Unix milliseconds. historyrows.go says how a history is stored.
type history struct {
	key   int64  // a hash of its identity
	token string // different for each history that is recorded; "" until then
	half  int64  // 0 for the even workers, 1 for the odd
	since int64  // when its first pause ended, or when it came back into use after another; 0 if neither
	until int64  // when its latest pause ends; 0 if it has had none
}

// isNew reports whether h began in an empty database, less than a pause ago.
func (h history) isNew(now int64) bool {
	recorded, ok := pool.TokenOrder(h.token)
	return ok && h.since == 0 && max(now-recorded, recorded-now) <= pauseFor.Milliseconds()
}

// pauseTooLong reports whether h's pause began while the server's clock was ahead. It is begun again.
func (h history) pauseTooLong(now int64) bool { return h.until > now+2*pauseFor.Milliseconds() }

// version changes with each pause.
func (h history) version() string { return fmt.Sprint(h.key, " ", h.token, " ", h.until) }

// describe fills in what a view says of its history.
func (h history) describe(v *pool.View) {
	v.Ready = v.Layout != "" && h.token != "" && !h.pauseTooLong(v.Now)
	v.Half, v.New, v.Fence, v.Version = h.half, h.isNew(v.Now), h.until, h.version()
	if left := time.UnixMilli(h.until + 1).Sub(time.UnixMilli(v.Now)); left > 0 {
		v.Fenced = func() error { return &guid.RetryError{After: left, Err: errPaused} }
	}
}

// histories is what a session finds: the history that it is in, and the others that are recorded.
type histories struct {
	current  history
	identity string   // of current
	versions []string // of all that are recorded
	latest   history  // of those whose first pause is over; no other has granted a claim
}

// consider makes other the latest, if it is.
func (h *histories) consider(other history, now int64) {
	if other.since <= now && (h.latest.token == "" || other.since > h.latest.since) {
		h.latest = other
	}
}

// returned reports whether another history has been in use since the current one, as when MySQL fails
// over to a server that was the primary before. The current one then changes its half. It does not
// pause, because the writers of a cluster take turns in the same way all the time.
//
// A new history has not returned: the other's row was loaded by a restore that is under way.
func (h *histories) returned(now int64) bool {
	return h.current.token != "" && h.latest.since > h.current.since && !h.current.isNew(now)
}

// accept reports whether a write may rest on a view of that version. It may come from another writer
// of a cluster, since a load balancer can send each request to a different one.
func (h *histories) accept(version string, now int64) bool {
	return h.current.token != "" && (version == h.current.version() || h.current.until < now && slices.Contains(h.versions, version))
}

// readHistories sets s.unusable if a table has no primary key, as in the middle of a restore. An insert
// could then make a second row for a worker, and the rest of the restore would fail for good.
func (s *session) readHistories(ctx context.Context) (histories, error) {
	identity, keyed, err := s.readIdentity(ctx)
	if err != nil {
		return histories{}, err
	}
	recorded, err := s.selectHistories(ctx)
	if err != nil {
		return histories{}, err
	}
	h := histories{identity: identity, current: history{key: historyKey(identity)}}
	for _, other := range recorded {
		h.versions = append(h.versions, other.version())
		if h.consider(other, s.now); other.key == h.current.key {
			h.current = other
		}
	}
	if h.returned(s.now) {
		h.current.half = 1 - h.latest.half
	}
	if !keyed && s.unusable == nil {
		s.unusable = errNoKey
	}
	return h, nil
}

// begin records the current history. It has a pause unless the database shows no trace of any store,
// and this process holds no worker in it.
func (s *session) begin(ctx context.Context, h histories, holding bool) error {
	copies, anyRow, err := s.selectCopies(ctx)
	if err != nil {
		return err
	}
	for _, other := range copies {
		h.consider(other, s.now)
	}
	next := history{key: h.current.key, token: pool.TokenAfter(s.now), half: 1 - h.latest.half}
	if holding || anyRow || h.latest.token != "" {
		next.until = s.now + pauseFor.Milliseconds()
		next.since = next.until
	}
	return s.insertHistory(ctx, next, h.identity)
}

// pause begins a pause in h, unless another client just has, and returns h with it.
func (s *session) pause(ctx context.Context, h history) (history, error) {
	next := h
	next.until = s.now + pauseFor.Milliseconds()
	next.since = min(h.since, next.until)
	return next, s.updatePause(ctx, h, next)
}

// resume makes a history that has returned the latest again, with its new half.
func (s *session) resume(ctx context.Context, h histories) error {
	if !h.returned(s.now) {
		return nil
	}
	h.current.since = s.now
	return s.updateHalf(ctx, h.current)
}
