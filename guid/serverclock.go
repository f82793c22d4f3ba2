package guid

import (
	"context"
	"time"
)

// now returns the time to set the mark by. During a step, it first lets the server's clock settle it.
func (k *keeper) now(ctx context.Context) (time.Time, error) {
	now, err := k.seq.observe()
	if now.step.size != 0 && k.server != nil {
		if err := k.askServer(ctx, now.steady); err != nil {
			return time.Time{}, err
		}
		now, err = k.seq.observe()
	}
	if now.step.overruled && !k.overruled {
		k.log().Warn("the host's clock has stepped, and the server's has not; ignoring the step", "step", now.step.size)
	} else if k.overruled && !now.step.overruled {
		k.log().Info("the host's clock is being followed again")
	}
	k.overruled = now.step.overruled
	return now.time, err
}

// askServer settles a step. sent is steady time before the request.
func (k *keeper) askServer(ctx context.Context, sent time.Time) error {
	ctx, cancel := k.attempt(ctx)
	defer cancel()
	server, err := k.server.ServerTime(ctx)
	if err == nil {
		k.seq.settleStep(sent, server)
	}
	return err
}

// noteSkew passes on how far the server's clock was from the generator's in lease's latest renewal.
func (k *keeper) noteSkew(lease Lease) {
	server, ok := lease.(ClockLease)
	if !ok {
		return
	}
	skew, limit := server.Skew()
	k.seq.setSkew(skew)
	if skew.Abs() > limit && !k.skewed {
		k.log().Warn("the server's clock and the generator's differ, so no new generator can start on this host", "skew", skew, "limit", limit)
	}
	k.skewed = skew.Abs() > limit
}
