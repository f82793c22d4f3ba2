package guid

import (
	"fmt"
	"math"
	"time"
)

// Layout says how a time, a worker number and a sequence number are packed into an ID.
// IDs of different layouts can collide and do not sort together, so keep to one for each table.
type Layout struct {
	// Epoch is the start of tick 0.
	Epoch time.Time
	// Tick is the unit of the time field.
	Tick time.Duration
	// The fields' widths: at most 63 together, and Tick << TimeBits must fit a Duration.
	TimeBits, WorkerBits, SequenceBits int
	// SequenceAboveWorker puts the worker in the lowest bits, as Sonyflake does.
	SequenceAboveWorker bool
}

// Parts are the fields of an ID.
type Parts struct {
	// Time is the start of the ID's tick.
	Time             time.Time
	Worker, Sequence int64
}

// Validate returns an error that wraps [ErrInvalidLayout] if l cannot be used.
func (l Layout) Validate() error { return l.validate() }

func (l *Layout) validate() error {
	var problem string
	switch {
	case l.Epoch.IsZero():
		problem = "Epoch is not set"
	case l.Tick <= 0:
		problem = "Tick must be positive"
	case l.TimeBits < 1 || l.WorkerBits < 0 || l.SequenceBits < 0:
		problem = "TimeBits must be positive and no width negative"
	case max(l.TimeBits, l.WorkerBits, l.SequenceBits) > 63 || l.bits() > 63:
		problem = "the widths add up to more than 63 bits"
	case l.Tick > math.MaxInt64>>l.TimeBits:
		problem = "the lifetime is over 292 years"
	default:
		return nil
	}
	return fmt.Errorf("%w: %s (%s)", ErrInvalidLayout, problem, l.String())
}

// String names the ID space: two layouts give the same string exactly when they give the same IDs.
// Stores record it, so its form never changes.
func (l Layout) String() string {
	l = l.canonical()
	fields := fmt.Sprintf("worker:%d,sequence:%d", l.WorkerBits, l.SequenceBits)
	if l.SequenceAboveWorker {
		fields = fmt.Sprintf("sequence:%d,worker:%d", l.SequenceBits, l.WorkerBits)
	}
	return fmt.Sprintf("epoch=%s tick=%v bits=time:%d,%s", stamp(l.Epoch), l.Tick, l.TimeBits, fields)
}

// canonical drops whatever makes no difference to the IDs, so that == compares ID spaces.
func (l *Layout) canonical() Layout {
	c := *l
	c.Epoch = l.start(0)
	c.SequenceAboveWorker = l.SequenceAboveWorker && l.WorkerBits > 0 && l.SequenceBits > 0
	return c
}

// Decode splits id into its fields, with the time in UTC.
// An id that is negative or wider than the layout is [ErrInvalidID].
func (l Layout) Decode(id ID) (Parts, error) {
	if err := l.validate(); err != nil {
		return Parts{}, err
	}
	if uint64(id)>>l.bits() != 0 {
		return Parts{}, fmt.Errorf("%w: %d does not fit the layout's %d bits", ErrInvalidID, id, l.bits())
	}
	workerShift, sequenceShift := l.shifts()
	return Parts{
		Time:     l.start(l.tickOf(id)),
		Worker:   int64(id) >> workerShift & (l.workers() - 1),
		Sequence: int64(id) >> sequenceShift & (l.perTick() - 1),
	}, nil
}

// Compose is the reverse of [Layout.Decode]. It rounds p.Time down to a tick.
// It reserves nothing: the result may equal an ID that a generator issues.
func (l Layout) Compose(p Parts) (ID, error) {
	if err := l.checkWorkers(p.Worker, p.Worker); err != nil {
		return 0, err
	}
	if p.Sequence < 0 || p.Sequence >= l.perTick() {
		return 0, fmt.Errorf("%w: sequence %d is outside 0..%d", ErrInvalidID, p.Sequence, l.perTick()-1)
	}
	tick := l.tickAt(l.elapsed(p.Time))
	if err := l.checkTick(tick, p.Time); err != nil {
		return 0, err
	}
	return l.pack(tick, p.Worker, p.Sequence), nil
}

// MinID returns the smallest ID of the tick that holds t, to select a time range with
//
//	id >= MinID(from) AND id < MinID(to)
//
// Before the epoch, or for an invalid layout, it returns 0. From [Layout.Expires] on it returns
// one more than the layout's largest ID, or the largest int64 if the layout fills all 63 bits.
func (l Layout) MinID(t time.Time) ID {
	if l.validate() != nil {
		return 0
	}
	tick := max(l.tickAt(l.elapsed(t)), 0)
	return ID(min(uint64(tick)<<(l.WorkerBits+l.SequenceBits), math.MaxInt64))
}

// CheckWorkers returns [ErrInvalidWorker] unless the workers first to last, inclusive, are a range
// that the layout has, or [ErrInvalidLayout]. To check one worker, give it twice.
func (l Layout) CheckWorkers(first, last int64) error { return l.checkWorkers(first, last) }

func (l *Layout) checkWorkers(first, last int64) error {
	if err := l.validate(); err != nil {
		return err
	}
	for _, worker := range [...]int64{first, last} {
		if worker < 0 || worker >= l.workers() {
			return fmt.Errorf("%w: %d is outside 0..%d", ErrInvalidWorker, worker, l.workers()-1)
		}
	}
	if first > last {
		return fmt.Errorf("%w: %d..%d is not a range", ErrInvalidWorker, first, last)
	}
	return nil
}

// GroupWorkers divides the worker numbers as evenly as possible among groups, such as regions,
// and returns the inclusive range of one. Groups count from 0.
func (l Layout) GroupWorkers(group, groups int64) (first, last int64, err error) {
	if err := l.validate(); err != nil {
		return 0, 0, err
	}
	if group < 0 || group >= groups || groups > l.workers() {
		return 0, 0, fmt.Errorf("%w: %d workers have no group %d of %d", ErrInvalidWorker, l.workers(), group, groups)
	}
	size, spare := l.workers()/groups, l.workers()%groups
	return group*size + min(group, spare), (group+1)*size + min(group+1, spare) - 1, nil
}

// Expires returns the first time that the layout cannot hold, or the zero time if l is invalid.
func (l Layout) Expires() time.Time {
	if l.validate() != nil {
		return time.Time{}
	}
	return l.start(l.ticks())
}

// checkTick refuses a tick that the time field cannot hold. t is a time in that tick.
func (l *Layout) checkTick(tick int64, t time.Time) error {
	switch {
	case tick < 0:
		return fmt.Errorf("%w: %s is before %s", ErrBeforeEpoch, stamp(t), stamp(l.Epoch))
	case tick >= l.ticks():
		return fmt.Errorf("%w: it is %s and the layout ends at %s", ErrTimeOverflow, stamp(t), stamp(l.Expires()))
	}
	return nil
}

// The helpers below assume a valid layout. They take a pointer because copying a Layout costs
// more than their work.

func (l *Layout) bits() int      { return l.TimeBits + l.WorkerBits + l.SequenceBits }
func (l *Layout) ticks() int64   { return 1 << l.TimeBits }
func (l *Layout) workers() int64 { return 1 << l.WorkerBits }
func (l *Layout) perTick() int64 { return 1 << l.SequenceBits }

func (l *Layout) shifts() (worker, sequence int) {
	if l.SequenceAboveWorker {
		return 0, l.WorkerBits
	}
	return l.SequenceBits, 0
}

func (l *Layout) pack(tick, worker, sequence int64) ID {
	workerShift, sequenceShift := l.shifts()
	return ID(tick<<(l.WorkerBits+l.SequenceBits) | worker<<workerShift | sequence&(l.perTick()-1)<<sequenceShift)
}

func (l *Layout) tickOf(id ID) int64 { return int64(id) >> (l.WorkerBits + l.SequenceBits) }

// elapsed is the wall time since the epoch. Round drops any monotonic reading, which would hide
// clock steps from Sub.
func (l *Layout) elapsed(t time.Time) time.Duration { return t.Round(0).Sub(l.Epoch) }

// tickAt gives -1 for any time before the epoch and l.ticks() for any time after the end.
func (l *Layout) tickAt(elapsed time.Duration) int64 {
	if elapsed < 0 {
		return -1
	}
	return min(int64(elapsed/l.Tick), l.ticks())
}

// offset is the time from the epoch to the start of a tick.
func (l *Layout) offset(tick int64) time.Duration { return time.Duration(tick) * l.Tick }

func (l *Layout) start(tick int64) time.Time { return l.Epoch.Add(l.offset(tick)).UTC() }
