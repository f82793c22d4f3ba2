package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/snowguid/snowguid/guid"
)

// A check stages something that goes wrong in pipelines, and says what it counted.
type check struct {
	name string
	run  func(*pipeline, context.Context) (counts string, err error)
}

var checks = []check{
	{"replies", (*pipeline).checkReplies},
	{"forgery", (*pipeline).checkForgery},
	{"redelivery", (*pipeline).checkRedelivery},
	{"retry", (*pipeline).checkRetry},
	{"history", (*pipeline).checkHistory},
	{"sync", (*pipeline).checkSync},
	{"shards", (*pipeline).checkShards},
	{"faults", (*pipeline).checkFaults},
	{"nsqd", (*pipeline).checkNSQIDs},
}

func (p *pipeline) checkReplies(ctx context.Context) (string, error) {
	const n = 50
	c := p.newChat(ctx)
	together(n, func(i int) {
		parent := c.send(fast, c.message(i), 0)
		reply := c.message(n + i)
		reply.ReplyTo = &parent
		c.send(slow, reply, parent)
	})
	stored := c.stored()
	after := count(stored, func(m Message) bool { return m.ReplyTo != nil && m.ID > *m.ReplyTo })
	roots := count(stored, func(m Message) bool { return m.ReplyTo == nil })
	return fmt.Sprintf("%d of %d sort after a parent from a clock %v ahead; %d parents have no reply_to", after, n, 2*skew, roots),
		c.verdict(after == n && roots == n)
}

func (p *pipeline) checkForgery(ctx context.Context) (string, error) {
	const n = 30
	c, gateway := p.newChat(ctx), p.hosts[slow].gateway.Load()
	errs := make([]error, n)
	c.traffic(n, func(i int) {
		_, errs[i] = gateway.Send(ctx, c.message(n+i), guid.Standard().MinID(time.Now().Add(time.Hour)))
	})
	refused := count(errs, func(err error) bool { return errors.Is(err, errBadRequest) })

	// An ID that is near enough to wait for must delay only its own sender.
	near, waits := guid.Standard().MinID(time.Now().Add(900*time.Millisecond)), gateway.ids.Stats().Waits
	var forger sync.WaitGroup
	forger.Go(func() { c.send(slow, c.message(-1), near) })
	for gateway.ids.Stats().Waits == waits && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	overtook := c.send(slow, c.message(-2), 0) < near
	forger.Wait()
	stored := len(c.stored())
	return fmt.Sprintf("%d of %d future IDs refused; %d other messages stored; a waiting one was overtaken: %t", refused, n, stored, overtook),
		c.verdict(refused == n && stored == n+2 && overtook)
}

func (p *pipeline) checkRedelivery(ctx context.Context) (string, error) {
	const n = 20
	c := p.newChat(ctx)
	together(n, func(i int) {
		m := c.message(i)
		m.Body = requeueOnce
		c.send(i%len(p.hosts), m, 0)
	})
	delivered, stored := len(c.delivered(2*n)), len(c.stored())
	return fmt.Sprintf("%d deliveries of %d messages made %d rows", delivered, n, stored), c.verdict(stored == n)
}

func (p *pipeline) checkRetry(ctx context.Context) (string, error) {
	const n = 30
	c := p.newChat(ctx)
	first, same := c.traffic(n, func(int) {}), 0
	for i, ack := range first {
		if c.send((i+1)%len(p.hosts), c.message(i), 0) == ack {
			same++
		}
	}
	c.delivered(2 * n)
	stored := len(c.stored())
	return fmt.Sprintf("%d of %d retries at another gateway got the stored ID; %d rows", same, n, stored), c.verdict(same == n && stored == n)
}

func (p *pipeline) checkHistory(ctx context.Context) (string, error) {
	const n = 100
	c := p.newChat(ctx)
	want := slices.Sorted(slices.Values(c.traffic(n, func(int) {})))

	var paged []guid.ID
	for before := guid.ID(math.MaxInt64); ; before = paged[len(paged)-1] {
		page, err := p.store.Before(ctx, c.id, before, 7)
		if c.note(err); len(page) == 0 {
			break
		}
		paged = append(paged, idsOf(page)...)
	}
	slices.Reverse(paged)

	timeOf := func(id guid.ID) time.Time {
		parts, err := guid.Standard().Decode(id)
		c.note(err)
		return parts.Time
	}
	from, to := timeOf(want[n/4]), timeOf(want[3*n/4])
	inRange := slices.DeleteFunc(slices.Clone(want), func(id guid.ID) bool { return timeOf(id).Before(from) || !timeOf(id).Before(to) })
	found, err := p.store.Between(ctx, c.id, from, to)
	c.note(err)
	return fmt.Sprintf("%d of %d paged by ID; %d of %d found by time", len(paged), n, len(found), len(inRange)),
		c.verdict(slices.Equal(paged, want) && slices.Equal(idsOf(found), inRange))
}

func (p *pipeline) checkSync(ctx context.Context) (string, error) {
	const n = 300
	bySeq, byID, err := p.newChat(ctx).follow(n)
	if bySeq != n {
		err = errors.Join(err, errors.New("messages were missed"))
	}
	return fmt.Sprintf("%d of %d seen with seq > cursor; id > cursor would have seen %d", bySeq, n, byID), err
}

// follow polls while n messages are sent, and counts those that each kind of cursor finds.
func (c *chat) follow(n int) (bySeq, byID int, err error) {
	var reader sync.Mutex
	var seqCursor int64
	var idCursor guid.ID
	poll := func(int) {
		reader.Lock()
		defer reader.Unlock()
		fresh, err := c.store.Since(c.ctx, c.id, seqCursor)
		if c.note(err); len(fresh) > 0 {
			bySeq += len(fresh)
			byID += count(fresh, func(m Message) bool { return m.ID > idCursor })
			seqCursor, idCursor = fresh[len(fresh)-1].Seq, max(idCursor, slices.Max(idsOf(fresh)))
		}
	}
	c.traffic(n, poll)
	poll(n)
	return bySeq, byID, c.err
}

func (p *pipeline) checkShards(ctx context.Context) (string, error) {
	const n, each = 80, 3
	var perShard [shards]int
	whole := 0
	for range n {
		c := p.newChat(ctx)
		c.traffic(each, func(int) {})
		deliveries := c.delivered(each)
		if c.err != nil {
			return "", c.err
		}
		shard := deliveries[0].shard
		perShard[shard]++
		if count(deliveries, func(d delivery) bool { return d.shard == shard }) == each {
			whole++
		}
	}
	return fmt.Sprintf("%d of %d conversations stayed on one shard, spread as %v", whole, n, perShard),
		p.newChat(ctx).verdict(whole == n && !slices.Contains(perShard[:], 0))
}

func (p *pipeline) checkFaults(ctx context.Context) (string, error) {
	const n, step = 300, 200 * time.Millisecond
	c := p.newChat(ctx)
	acks := c.traffic(n, func(i int) {
		switch i {
		case n / 3:
			p.hosts[i%len(p.hosts)].step(-step)
		case 2 * n / 3: // a client of another gateway does this, so the restart lands anywhere in a Send
			c.note(p.restartGateway(ctx, &p.hosts[slow], -step))
		}
	})
	stored := c.stored()
	right := count(stored, func(m Message) bool {
		i := slices.Index(acks, m.ID)
		inOrder := i < len(p.hosts) || m.ID > acks[i-len(p.hosts)] // after its gateway's previous one
		return i >= 0 && m.Body == c.message(i).Body && inOrder
	})
	return fmt.Sprintf("%d sent across a %v rollback and a restart on an earlier clock; %d rows, %d as acknowledged and in order", n, step, len(stored), right),
		c.verdict(len(stored) == n && right == n)
}

func (p *pipeline) checkNSQIDs(ctx context.Context) (string, error) {
	const n = 30
	c := p.newChat(ctx)
	c.traffic(n, func(int) {})
	right := count(c.delivered(n), func(d delivery) bool {
		id, err := guid.ParseHex(d.nsqID)
		c.note(err)
		parts, err := guid.NSQ().Decode(id)
		c.note(err)
		lag := d.nsqTime.Sub(parts.Time) // nsqd makes the ID, and then reads the clock again
		return parts.Worker == nsqNode && 0 <= lag && lag < time.Second
	})
	return fmt.Sprintf("%d of %d of nsqd's own IDs decode to its node and timestamp", right, n), c.verdict(right == n)
}
