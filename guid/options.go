package guid

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/snowguid/snowguid/internal/host"
)

// Option changes a setting of [NewGUID] or [Acquire].
type Option func(*settings)

type settings struct {
	timeSource
	layout  Layout
	maxWait time.Duration
	log     func() *slog.Logger // asked for each line, since a program may set the default logger later
	tolerance
	seed     uint64 // for firstSequence
	acquired bool
}

// tolerance holds the settings on which all users of one sequence must agree.
type tolerance struct {
	maxDrift, jumpLimit, jumpHold time.Duration
}

// withinLimit reports whether a difference between the wall clock and steady time is too small to be a step.
func (t tolerance) withinLimit(d time.Duration) bool {
	return t.jumpLimit == 0 || d.Abs() <= t.jumpLimit
}

// WithClock sets the source of time, such as a clock.Mock in a test. The default is the system clock.
// The generator also reads it from a timer, so it must be safe for concurrent use.
// On any clock but the system's, each tick's sequence starts at 0, so that tests are exact.
//
// Generators on different clocks share nothing, even if both clocks wrap the system's: give those
// different workers.
func WithClock(c clock.Clock) Option { return func(s *settings) { s.clock = c } }

// WithLayout sets the layout of the IDs. The default is [Standard].
func WithLayout(l Layout) Option { return func(s *settings) { s.layout = l } }

// WithMaxWait limits how long a call waits for a clock that is behind or stands still, for a store,
// or for the ID given to [GUID.NextAfter]. It does not limit the wait for a new tick under load.
// The default is 1s.
func WithMaxWait(d time.Duration) Option { return func(s *settings) { s.maxWait = d } }

// WithMaxDrift lets the time in IDs run up to d ahead of the clock. A step back of up to d then causes
// no error, and a used-up tick no wait, at the price of inexact times. The default is 0.
func WithMaxDrift(d time.Duration) Option { return func(s *settings) { s.maxDrift = d } }

// WithMaxForwardJump sets how the generator treats a sudden change, or step, of the wall clock.
// It does not believe a step forward of more than limit at first. IDs go on from the time before
// the step, by the monotonic clock, until the step has lasted for hold. A generator from [NewGUID]
// does believe it at once if it has made no ID yet.
//
// If the store has a server, hold is not used. The generator then believes a step, forward or back,
// when the server's clock agrees with it. Time for which the host was suspended is never a step.
//
// The defaults are 1s and 1m. With a limit of 0, the generator follows the clock wherever it goes.
func WithMaxForwardJump(limit, hold time.Duration) Option {
	return func(s *settings) { s.jumpLimit, s.jumpHold = limit, hold }
}

// WithLogger sets where an acquired generator logs its claims, waits, failed renewals and recoveries,
// and a clock that differs from the server's. The default is [slog.Default]. For silence, pass
// slog.New(slog.DiscardHandler).
func WithLogger(l *slog.Logger) Option {
	return func(s *settings) { s.log = func() *slog.Logger { return l } }
}

func newSettings(opts []Option) (*settings, error) {
	s := &settings{
		clock: systemClock, suspended: host.Suspended,
		jumpLimit: time.Second, jumpHold: time.Minute,
		layout: Standard(), maxWait: time.Second, log: slog.Default, seed: rand.Uint64(),
	}
	for _, opt := range opts {
		if opt == nil {
			return nil, errors.New("guid: an option is nil")
		}
		opt(s)
	}
	switch c := reflect.ValueOf(s.clock); {
	case isNil(c):
		return nil, errors.New("guid: WithClock: the clock is nil")
	case c.Type() == reflect.TypeOf(systemClock):
		s.clock, s.system, s.cycles = systemClock, true, host.CycleCounter() // pointers to an empty struct need not be equal
	case !c.Comparable():
		return nil, fmt.Errorf("guid: WithClock: a %T cannot be compared; pass a pointer to it", s.clock)
	}
	switch {
	case s.log() == nil:
		return nil, errors.New("guid: WithLogger: the logger is nil")
	case s.maxWait < 0:
		return nil, fmt.Errorf("guid: WithMaxWait(%v) is negative", s.maxWait)
	case s.maxDrift < 0:
		return nil, fmt.Errorf("guid: WithMaxDrift(%v) is negative", s.maxDrift)
	case s.jumpLimit < 0 || s.jumpHold < 0:
		return nil, fmt.Errorf("guid: WithMaxForwardJump(%v, %v) is negative", s.jumpLimit, s.jumpHold)
	}
	return s, s.layout.validate()
}

// isNil reports whether an interface held nothing, or a nil pointer.
func isNil(v reflect.Value) bool { return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() }
