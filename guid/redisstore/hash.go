package redisstore

import (
	"context"
	_ "embed" // for the script
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/pool"
)

//go:embed store.lua
var source string

var script = redis.NewScript(source)

const (
	inherited = "was:" // starts the field of a record from before the latest fence
	trySQL    = "package sqlstore needs nothing of the kind"
)

// A hash is a [pool.Backend] in Redis.
type hash struct {
	client redis.UniversalClient
	key    string
	pool.Settings
	awaited atomic.Int64 // the latest fence that a claim has been told to wait for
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
		return fmt.Errorf("%s, and this server does not give it; %s: %w", why, trySQL, err)
	case redis.HasErrorPrefix(err, "READONLY"):
		return fmt.Errorf("the store needs the primary, so a read-only or replica-only client cannot work: %w", err)
	}
	return err
}

func (h *hash) Read(ctx context.Context, workers []int64) (pool.View, error) {
	args := []string{"read"}
	for _, worker := range workers {
		args = append(args, digits(worker), inherited+digits(worker))
	}
	cmd, err := h.run(ctx, args...)
	if err != nil {
		return pool.View{}, err
	}
	reply, err := cmd.StringSlice()
	if err != nil {
		return pool.View{}, err
	}
	now, version, exists, server, policy := reply[0], reply[1], reply[2] == "1", reply[3], reply[4]
	format, layout, window, skew, lastServer, fence, half := reply[5], reply[6], reply[7], reply[8], reply[9], reply[10], reply[11]
	v := pool.View{
		Now: number(now), Layout: layout, Ready: server == lastServer, Records: decodeAll(reply[12:]), Version: version,
		Reach: time.Duration(number(window)+number(skew)) * time.Millisecond, Half: max(number(half), 0), Fence: number(fence),
	}
	if v.Now <= v.Fence {
		v.Fenced = func() error { return h.fenced(&v, policy) }
	}
	switch ours := digits(h.Window.Milliseconds()) + " " + digits(h.Skew.Milliseconds()); {
	case !exists:
	case format != "1":
		return pool.View{}, fmt.Errorf(`the hash has format %.20q, not "1"`, format)
	case v.Fence < 0 || layout == "":
		return pool.View{}, fmt.Errorf("the field fence or layout is damaged; %s", afresh)
	case window+" "+skew != ours:
		v.Unusable = fmt.Errorf("the hash has a window and skew of %.40q ms, not %q; %s", window+" "+skew, ours, afresh)
	}
	return v, nil
}

const afresh = "to start afresh, stop all users, wait for the old window + skew, then delete the key"

// fenced is a claim's answer while v's fence lasts. policy is the server's for eviction, if it has evicted any key.
func (h *hash) fenced(v *pool.View, policy string) error {
	left := time.UnixMilli(v.Fence + 1).Sub(time.UnixMilli(v.Now))
	if left > 3*v.Reach {
		return fmt.Errorf("the fence is %v ahead, after a wrong clock or a bad record; %s", left, afresh)
	}
	cause := errors.New("the store is new, or Redis may have lost data, so earlier reservations must run out")
	if previous := h.awaited.Swap(v.Fence); strings.HasPrefix(policy, "allkeys") {
		cause = fmt.Errorf("eviction under maxmemory-policy %s can remove the hash, and then earlier reservations must run out; "+
			"use noeviction or a volatile policy, or package sqlstore", policy)
		if v.Now <= previous && previous < v.Fence {
			return fmt.Errorf("the hash was lost again during its fence: %w", cause)
		}
	}
	return &guid.RetryError{After: left, Err: cause}
}

func (h *hash) Open(ctx context.Context, v pool.View, layout string) error {
	_, err := h.run(ctx, "open", v.Version, layout, digits(h.Window.Milliseconds()), digits(h.Skew.Milliseconds()), digits(v.Now))
	return err
}

func (h *hash) Swap(ctx context.Context, v pool.View, old, next pool.Record) (bool, error) {
	cmd, err := h.run(ctx, "swap", v.Version, digits(old.Worker), old.Version, encode(next))
	if err != nil {
		return false, err
	}
	return cmd.Bool()
}

// encode puts the holder inside the owner's word, where format 1 allows only letters and digits.
func encode(r pool.Record) string {
	text := digits(r.Mark) + " " + digits(r.Floor) + " " + r.Token
	if r.Token != "" {
		text += "x" + hex.EncodeToString([]byte(r.Holder))
	}
	return text
}

func decode(worker int64, text string) pool.Record {
	mark, rest, _ := strings.Cut(text, " ")
	floor, owner, whole := strings.Cut(rest, " ")
	token, holder, _ := strings.Cut(owner, "x")
	name, err := hex.DecodeString(holder)
	r := pool.Record{Worker: worker, Exists: true, Mark: number(mark), Floor: number(floor), Token: token, Holder: string(name)}
	if !whole || err != nil || min(r.Mark, r.Floor) < 0 {
		r = pool.Record{Worker: worker, Exists: true, Damaged: true}
	}
	return r
}

func decodeAll(fields []string) map[int64]pool.Record {
	records := make(map[int64]pool.Record, len(fields)/2)
	for i := 0; i < len(fields); i += 2 {
		name, old := strings.CutPrefix(fields[i], inherited)
		worker := number(name)
		if worker < 0 || old && records[worker].Exists {
			continue
		}
		r := decode(worker, fields[i+1])
		if r.Inherited = old && !r.Damaged; !old {
			r.Version = "=" + fields[i+1]
		}
		records[worker] = r
	}
	return records
}

func digits(n int64) string { return strconv.FormatInt(n, 10) }

// number reads what digits wrote, and is -1 for anything else.
func number(text string) int64 {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return -1
	}
	return int64(n)
}
