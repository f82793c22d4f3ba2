package redisstore

import (
	"cmp"
	"context"
	_ "embed" // for the script
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/pool"
)

//go:embed store.lua
var source string

var script = redis.NewScript(source)

// A hash is a [pool.Backend] in Redis.
type hash struct {
	client redis.UniversalClient
	key    string
	pool.Settings

	mu        sync.Mutex
	awaited   int64 // the latest fence that a claim has met
	prolonged bool  // it was set before the one before it had passed
}

func (h *hash) run(ctx context.Context, args ...string) (*redis.Cmd, error) {
	// By default go-redis ignores ctx while it waits on a socket. A run that is left behind here
	// ends at the client's own timeout, and does no harm if it reaches Redis late.
	done := make(chan *redis.Cmd, 1)
	go func() { done <- script.Run(ctx, h.client, []string{h.key}, args) }()
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("no answer: %w", ctx.Err())
	case cmd := <-done:
		return cmd, explain(cmd.Err())
	}
}

var denied = regexp.MustCompile(`NOPERM|ACL|can't run this command|no permissions`)

// explain adds the remedy to the errors that a way of running Redis causes.
func explain(err error) error {
	const why = "the store needs INFO in a script, to notice restarts and failovers"
	switch {
	case redis.HasErrorPrefix(err, "NOINFO") && denied.MatchString(err.Error()):
		return fmt.Errorf("%s; allow it with +info in the ACL: %w", why, err)
	case redis.HasErrorPrefix(err, "NOINFO"):
		return fmt.Errorf("%s, and this server does not give it; use package sqlstore instead: %w", why, err)
	case redis.HasErrorPrefix(err, "READONLY"):
		return fmt.Errorf("the store needs the primary, so a read-only or replica-only client cannot work: %w", err)
	}
	return err
}

func (h *hash) Read(ctx context.Context, workers []int64) (pool.View, error) {
	v, _, err := h.read(ctx, workers)
	return v, err
}

// read also returns an error that blames eviction, if that can be why the hash is missing or fenced.
func (h *hash) read(ctx context.Context, workers []int64) (v pool.View, eviction, err error) {
	args := []string{"read"}
	for _, worker := range workers {
		args = append(args, digits(worker), inherited+digits(worker))
	}
	cmd, err := h.run(ctx, args...)
	if err != nil {
		return v, nil, err
	}
	reply, err := cmd.StringSlice()
	if err != nil {
		return v, nil, err
	}
	now, version, exists, server, policy := reply[0], reply[1], reply[2] == "1", reply[3], reply[4]
	format, layout, window, skew, lastServer, fence, half := reply[5], reply[6], reply[7], reply[8], reply[9], reply[10], reply[11]
	v = pool.View{
		Now: number(now), Layout: layout, Ready: server == lastServer, Records: decodeAll(reply[12:]), Version: version,
		Reach: time.Duration(number(window)+number(skew)) * time.Millisecond, Half: max(number(half), 0), Fence: number(fence),
	}
	if strings.HasPrefix(policy, "allkeys") {
		eviction = fmt.Errorf("eviction under maxmemory-policy %s can remove the hash, and then earlier leases must run out; "+
			"use noeviction or a volatile policy, or package sqlstore", policy)
	}
	if v.Now <= v.Fence {
		v.Fenced = func() error { return h.fenced(&v, eviction) }
	}
	switch ours := digits(h.Window.Milliseconds()) + " " + digits(h.Skew.Milliseconds()); {
	case !exists:
	case format != "1":
		return pool.View{}, nil, fmt.Errorf(`the hash has format %.20q, not "1"`, format)
	case v.Fence < 0 || layout == "":
		return pool.View{}, nil, errors.New("the field fence or layout is damaged; to mend it, delete the key")
	case window+" "+skew != ours:
		v.Unusable = fmt.Errorf("the hash has a window and skew of %.40q ms, not %q; "+
			"to change them, stop all users, wait for the old window + skew, then delete the key", window+" "+skew, ours)
	}
	return v, eviction, nil
}

// fenced is a claim's answer while v's fence lasts. It asks for a wait only if that is likely to end.
func (h *hash) fenced(v *pool.View, eviction error) error {
	left := time.UnixMilli(v.Fence + 1).Sub(time.UnixMilli(v.Now))
	if left > 3*v.Reach {
		return fmt.Errorf("the fence is %v ahead, after a wrong clock or a bad record; if the clocks are right now, "+
			"delete the key, at the risk of repeating any ID that was issued with a time up to then", left)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if v.Fence > h.awaited {
		h.awaited, h.prolonged = v.Fence, v.Now <= h.awaited
	}
	if eviction != nil && h.prolonged {
		return fmt.Errorf("the hash was lost again during its fence: %w", eviction)
	}
	return &guid.RetryError{After: left, Err: cmp.Or(eviction, errFenced)}
}

var errFenced = errors.New("the store is new, or Redis may have lost data, so earlier leases must run out")

func (h *hash) Open(ctx context.Context, v pool.View, layout string) error {
	cmd, err := h.run(ctx, "open", v.Version, layout, digits(h.Window.Milliseconds()), digits(h.Skew.Milliseconds()), digits(v.Now))
	if err != nil || cmd.Val() != int64(1) {
		return err
	}
	// A server that stays above its maxmemory evicts the hash before any claim has seen the fence.
	v, eviction, err := h.read(ctx, []int64{0})
	if eviction != nil && v.Layout == "" {
		return fmt.Errorf("the hash was lost as soon as it was made: %w", eviction)
	}
	return err
}

func (h *hash) Swap(ctx context.Context, v pool.View, old, next pool.Record) (bool, error) {
	cmd, err := h.run(ctx, "swap", v.Version, digits(old.Worker), old.Version, encode(next))
	if err != nil {
		return false, err
	}
	return cmd.Bool()
}
