//go:build unix

package main

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/sqltest"
)

var soakIDs = flag.Int64("ids", 1_000_000, "how many IDs the fleet test takes, at least")

// A span is successive IDs, so of one tick and worker. Spans make a hundred million fit in memory.
type span struct {
	first, last guid.ID
	from        *process
}

// A member is a process that load is sent to until it is said to be down.
type member struct {
	*process
	down atomic.Bool
}

func (p *process) fetchSpans(client *http.Client, want int, spans []span) (_ []span, count int64, err error) {
	response, err := client.Post(fmt.Sprint(p.url, "/v1/ids?count=", want), "", nil)
	if err != nil {
		return spans, 0, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return spans, 0, fmt.Errorf("%s: %.200s: %w", response.Status, text, err)
	}
	for quoted := range bytes.SplitSeq(text[len(`{"ids":[`):len(text)-len("]}\n")], []byte(",")) {
		var id guid.ID
		if err := id.UnmarshalJSON(quoted); err != nil {
			return spans, count, err
		}
		if count++; count > 1 && spans[len(spans)-1].last == id-1 {
			spans[len(spans)-1].last = id
		} else {
			spans = append(spans, span{id, id, p})
		}
	}
	return spans, count, nil
}

// Three processes share few workers, so that each restart takes over one that has been used.
func TestFleetThroughKillsRestartsAndADatabaseCrash(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	kills := int(min(1+*soakIDs/10_000_000, 12)) // each keeps a worker from use for two minutes
	join := func() *member {
		return &member{process: start(t, "-store", pg.DSN(), "-workers", fmt.Sprint("0-", 3+kills))}
	}
	var members [3]atomic.Pointer[member]
	for i := range members {
		members[i].Store(join())
	}

	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	var total, requests atomic.Int64
	collected := make([][]span, 6)
	for i := range collected {
		clients.Go(func() {
			client, rng := &http.Client{Transport: new(http.Transport)}, rand.New(rand.NewPCG(uint64(i), 0))
			for ctx.Err() == nil {
				m := members[rng.IntN(len(members))].Load()
				if m.down.Load() {
					continue
				}
				spans, count, err := m.fetchSpans(client, 1+rng.IntN(2)*rng.IntN(maxCount), collected[i])
				collected[i] = spans
				total.Add(count)
				requests.Add(1)
				if err != nil && !m.down.Load() {
					assert.NoError(t, err, "a request to a process that is up")
					return
				}
			}
		})
	}

	faults := map[string]int{}
	for round := 0; (round < 3 || total.Load() < *soakIDs) && !t.Failed(); round++ {
		time.Sleep(300 * time.Millisecond)
		slot := &members[round/3%len(members)]
		switch m := slot.Load(); {
		case round%3 == 0:
			faults["database crash"]++
			pg.Kill()
			time.Sleep(time.Duration(min(*soakIDs/10_000_000, 11)+1) * time.Second) // in a soak, past a renewal
			pg.Run()
		case round%3 == 1 && faults["kill -9"] < kills:
			faults["kill -9"]++
			m.down.Store(true)
			m.kill()
			slot.Store(join())
		default: // load goes on until it says that it is unready, as a balancer's does
			faults["rolling restart"]++
			require.NoError(t, m.Process.Signal(syscall.SIGTERM))
			m.await(t, "GET /readyz", "^503")
			slot.Store(join())
			<-m.ended
			require.Zero(t, m.ProcessState.ExitCode(), m.output())
		}
	}
	stop()
	clients.Wait()

	spans := slices.Concat(collected...)
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	var duplicates, highest guid.ID
	// Each tick starts at a random sequence number, so two processes on one worker could give no duplicate.
	shared, bits := 0, guid.Standard().SequenceBits
	for i, s := range spans {
		if i > 0 && s.first>>bits == spans[i-1].first>>bits && s.from != spans[i-1].from {
			shared++
		}
		duplicates += max(min(highest, s.last)-s.first+1, 0)
		highest = max(highest, s.last)
	}
	t.Logf("%d IDs in %d requests through %v: %d duplicates", total.Load(), requests.Load(), faults, duplicates)
	assert.Zero(t, duplicates)
	assert.Zero(t, shared, "times that two processes used one worker in one tick")
}
