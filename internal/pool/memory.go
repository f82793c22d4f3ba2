package pool

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"
)

// Memory is a [Backend] in this process. The zero value is empty.
type Memory struct {
	mu      sync.Mutex
	layout  string
	records map[int64]Record
}

// Read implements [Backend].
func (m *Memory) Read(_ context.Context, workers []int64) (View, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	v := View{Now: time.Now().UnixMilli(), Layout: m.layout, Ready: m.layout != "", Reach: idleAfter, NoFailover: true, LocalClock: true, Records: map[int64]Record{}}
	if workers == nil {
		maps.Copy(v.Records, m.records)
	}
	for _, worker := range workers {
		if r, ok := m.records[worker]; ok {
			v.Records[worker] = r
		}
	}
	return v, nil
}

// Open implements [Backend].
func (m *Memory) Open(_ context.Context, _ View, layout string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.layout == "" {
		m.layout, m.records = layout, map[int64]Record{}
	}
	return nil
}

// Swap implements [Backend].
func (m *Memory) Swap(_ context.Context, _ View, old, next Record) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	old.Reach, next.Reach = 0, 0 // it has no clock, so no mark is too far ahead
	if cmp.Or(m.records[old.Worker], Record{Worker: old.Worker}) != old {
		return false, nil
	}
	next.Exists = true
	m.records[next.Worker] = next
	return true, nil
}
