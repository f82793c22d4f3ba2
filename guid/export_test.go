package guid

import "time"

// WithCycles gives a clock other than the system's a cycle counter.
func WithCycles(cycles func() uint64) Option { return func(s *settings) { s.cycles = cycles } }

// WithSuspended replaces the host's count of the time it has slept.
func WithSuspended(suspended func() time.Duration) Option {
	return func(s *settings) { s.suspended = suspended }
}

// WithSeed fixes where ticks start, for a clock whose readings are fixed.
func WithSeed(seed uint64) Option { return func(s *settings) { s.seed = seed } }

// AsSystemClock makes a generator treat its clock as the system's, which an earlier process has used too.
func AsSystemClock() Option { return func(s *settings) { s.system = true } }

// IsPolling reports whether g has a timer set to read its clock.
func IsPolling(g *GUID) bool {
	g.seq.mu.Lock()
	defer g.seq.mu.Unlock()
	return g.seq.polling
}

// HasOpenTick reports whether g is issuing IDs without its lock.
func HasOpenTick(g *GUID) bool { return g.seq.open.Load() != nil }
