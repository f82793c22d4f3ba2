package redisstore_test

import (
	"encoding/hex"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/redistest"
)

func TestPinnedHashesOpenWhole(t *testing.T) {
	for file, want := range map[string][]guid.WorkerInfo{
		"redisstore-v1.json": {
			{Worker: 0, State: guid.WorkerFree, Mark: time.UnixMilli(1767225700123).UTC()},
			{Worker: 1, State: guid.WorkerExpired, Mark: time.UnixMilli(1767225800456).UTC()},
		},
		"redisstore-v1-halves.json": {
			{Worker: 0, State: guid.WorkerFree, Mark: time.UnixMilli(1767225700123).UTC()},
			{Worker: 1, State: guid.WorkerExpired, Mark: time.UnixMilli(1767225800456).UTC(), Holder: "api-7:4242"},
			{Worker: 2, State: guid.WorkerExpired, Mark: time.UnixMilli(1767225605000).UTC(), Holder: "api-3:77"},
		},
	} {
		t.Run(file, func(t *testing.T) {
			server := redistest.Start(t, "")
			require.NoError(t, server.Client.HSet(t.Context(), key, pinned(t, server, file)).Err())
			workers, err := newStore(t, server.Client).Workers(t.Context())
			require.NoError(t, err)
			assert.Equal(t, want, workers)
			for worker, want := range []int64{1767225700123, 1767225800456, oldFence, oldFence} {
				_, floor, _ := mustClaim(t, newStore(t, server.Client, only(int64(worker)))).Info()
				assert.Equal(t, want, floor.UnixMilli(), "worker %d", worker)
			}
		})
	}
}

// This goes through the pinned hash's history, and compares all but its times, tokens and names.
func TestHashIsWrittenAsPinned(t *testing.T) {
	server := withVersion1(t)
	server.Do("hdel " + key + " 0 1")
	mustClaim(t, newStore(t, server.Client, only(2)))
	restartFromSnapshot(server)
	requireFenced(t, newStore(t, server.Client))
	set(t, server, "fence", strconv.FormatInt(oldFence, 10))
	require.NoError(t, mustClaim(t, newStore(t, server.Client, only(0))).Release(t.Context(), time.Now()))
	mustClaim(t, newStore(t, server.Client, only(1)))

	shape := func(hash map[string]string) map[string]string {
		for field, value := range hash {
			value = regexp.MustCompile(`^\d{13} \d{13} `).ReplaceAllString(value, "MARK FLOOR ")
			hash[field] = regexp.MustCompile(` (\d+n)?[A-Z2-7]{26,}x([0-9a-f]{2})+$`).ReplaceAllString(value, " OWNER")
		}
		return hash
	}
	assert.Equal(t, shape(pinned(t, server, "redisstore-v1-halves.json")), shape(fields(t, server)))
}

func TestRecordNamesItsHolder(t *testing.T) {
	server := withVersion1(t)
	lease := mustClaim(t, newStore(t, server.Client, only(5)))
	require.NoError(t, extend(t, lease))
	host, err := os.Hostname()
	require.NoError(t, err)
	_, name, _ := strings.Cut(fields(t, server)["5"], "x")
	assert.Equal(t, hex.EncodeToString(fmt.Appendf(nil, "%.50s:%d", host, os.Getpid())), name)
}
