package guid

import (
	"fmt"
	"math"
	"time"
)

// A Layout says how the three fields of an ID are packed into its bits:
//
//   - the time, counted in ticks since an epoch, in the highest bits;
//   - the worker, which is the number of the generator that made the ID;
//   - the sequence, which tells apart the IDs that one worker made in one tick.
//
// Start from a preset, such as [Standard], and pass it to [WithLayout]. Keep one layout for the life
// of a table: IDs of different layouts can collide, and do not sort together.
type Layout struct {
	// Epoch is the time from which ticks are counted. No ID can hold an earlier time.
	Epoch time.Time
	// Tick is the unit of the time field, usually a millisecond.
	Tick time.Duration
	// These are the widths of the fields. They may add up to 63 at most. The layout lasts for
	// 2^TimeBits ticks, which must not be over 292 years, the longest [time.Duration].
	TimeBits, WorkerBits, SequenceBits int
	// SequenceAboveWorker puts the worker in the lowest bits, as Sonyflake does. Otherwise the
	// sequence is in the lowest bits.
	SequenceAboveWorker bool
}

// Parts are the fields of an ID, as [Layout.Decode] returns them.
type Parts struct {
	// Time is the start of the tick in which the ID was made.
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

// String describes the layout in the form that [ParseLayout] reads, such as
//
//	epoch=2017-05-27T08:52:35.25Z tick=1ms bits=time:41,worker:10,sequence:12
//
// Two layouts have the same string exactly when they make the same IDs. Stores record the string,
// so its form will never change.
func (l Layout) String() string {
	l = l.canonical()
	fields := fmt.Sprintf("worker:%d,sequence:%d", l.WorkerBits, l.SequenceBits)
	if l.SequenceAboveWorker {
		fields = fmt.Sprintf("sequence:%d,worker:%d", l.SequenceBits, l.WorkerBits)
	}
	return fmt.Sprintf("epoch=%s tick=%v bits=time:%d,%s", stamp(l.Epoch), l.Tick, l.TimeBits, fields)
}

// canonical drops whatever makes no difference to the IDs, such as the epoch's time zone. Two
// canonical layouts are == exactly when they make the same IDs.
func (l *Layout) canonical() Layout {
	c := *l
	c.Epoch = l.start(0)
	c.SequenceAboveWorker = l.SequenceAboveWorker && l.WorkerBits > 0 && l.SequenceBits > 0
	return c
}

// Decode tells when id was made, in UTC, and by which worker. It returns [ErrInvalidID] if id is
// negative or has more bits than the layout.
//
// An ID does not record its layout. Decoding it with the wrong one gives wrong fields, and usually
// no error.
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

// Compose builds an ID from its fields, as the reverse of [Layout.Decode]. It rounds p.Time down to
// the start of a tick, and returns an error if a field does not fit the layout.
//
// Compose does nothing to make the ID unique: a generator with that worker may issue the same one.
// To give IDs to old rows, use a [Backfill].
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

// MinID returns the smallest ID that any worker can make in the tick that contains t. Use it to
// select the rows of a range of time by their primary key:
//
//	id >= MinID(from) AND id < MinID(to)
//
// It returns 0 if t is before the epoch or the layout is invalid. If t is at or after
// [Layout.Expires], it returns one more than the layout's largest ID. For a layout of 63 bits that
// would overflow, so it returns the largest int64.
func (l Layout) MinID(t time.Time) ID {
	if l.validate() != nil {
		return 0
	}
	tick := max(l.tickAt(l.elapsed(t)), 0)
	return ID(min(uint64(tick)<<(l.WorkerBits+l.SequenceBits), math.MaxInt64))
}

// CheckWorkers checks that the layout has all the workers from first to last, inclusive. To check
// one worker, pass it twice. It returns [ErrInvalidWorker] if one is outside the layout or first is
// above last, and [ErrInvalidLayout] if the layout itself is invalid.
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

// GroupWorkers divides the layout's workers as evenly as possible into a number of groups, and
// returns the first and last worker of one group. Groups are numbered from 0. Use it to give each
// region's store a range that overlaps no other.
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

// Expires returns the time at which the layout runs out of ticks. From then on, a generator returns
// [ErrTimeOverflow]. For an invalid layout it returns the zero time.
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
