package pool

import (
	"context"
	"sync"
)

// abandonedClaims are the claims whose answer never came. They may have taken effect, as when commits
// wait for a standby that is down, and a caller who keeps trying would use up the pool with them.
type abandonedClaims struct {
	mu      sync.Mutex
	records []Record
}

func (a *abandonedClaims) add(records ...Record) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.records = append(a.records, records...)
}

func (a *abandonedClaims) takeAll() (records []Record) {
	a.mu.Lock()
	defer a.mu.Unlock()
	records, a.records = a.records, nil
	return records
}

// releaseAbandoned frees the workers of those claims. No lease was made from them, so they issued
// nothing. A claim that has not taken effect still may, and is remembered until its mark has passed.
func (p *Pool) releaseAbandoned(ctx context.Context, layout string, caller callerClock) (err error) {
	for _, claim := range p.abandoned.takeAll() {
		released := false
		if err == nil {
			released, err = p.releaseClaim(ctx, layout, caller, claim)
		}
		if !released && claim.Mark >= caller.now() {
			p.abandoned.add(claim)
		}
	}
	return err
}

func (p *Pool) releaseClaim(ctx context.Context, layout string, caller callerClock, claim Record) (bool, error) {
	v, err := p.read(ctx, layout, []int64{claim.Worker}, caller, false)
	old := v.record(claim.Worker)
	if err != nil || old.Token != claim.Token || old.Inherited {
		return false, err
	}
	return p.backend.Swap(ctx, v, old, Record{Worker: old.Worker, Mark: old.Floor, Floor: old.Floor})
}
