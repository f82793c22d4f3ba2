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

func (a *abandonedClaims) add(claim Record) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.records = append(a.records, claim)
}

func (a *abandonedClaims) takeAll() (records []Record) {
	a.mu.Lock()
	defer a.mu.Unlock()
	records, a.records = a.records, nil
	return records
}

// releaseAbandoned frees the workers of those claims. No lease was made from them, so they issued
// nothing. A claim that has not taken effect still may, and is remembered until its mark has passed.
//
// An inherited record is left alone, though it has the claim's token. It comes from before a loss of
// data, and the worker may have had another holder since, whose mark was lost.
func (p *Pool) releaseAbandoned(ctx context.Context, layout string, caller callerClock) error {
	claims := p.abandoned.takeAll()
	if len(claims) == 0 {
		return nil
	}
	v, err := p.read(ctx, layout, nil, caller, false)
	for _, claim := range claims {
		released := false
		if old := v.record(claim.Worker); err == nil && old.Token == claim.Token && !old.Inherited {
			released, err = p.backend.Swap(ctx, v, old, Record{Worker: old.Worker, Mark: old.Floor, Floor: old.Floor})
		}
		if !released && claim.Mark >= caller.now() {
			p.abandoned.add(claim)
		}
	}
	return err
}
