package recipes

import (
	"context"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/guidtest"
	"github.com/snowguid/snowguid/internal/redistest"
)

func addToTimeline(ctx context.Context, rdb *redis.Client, key string, id guid.ID) error {
	return rdb.ZAdd(ctx, key, redis.Z{Score: 0, Member: id.Base32()}).Err()
}

// pageBefore returns up to n IDs below before, newest first. A before of 0 starts at the newest.
func pageBefore(ctx context.Context, rdb *redis.Client, key string, before guid.ID, n uint) ([]guid.ID, error) {
	start := "+"
	if before != 0 {
		start = "(" + before.Base32()
	}
	// Not ZRangeArgs: with Rev, some releases of go-redis swap its Start and Stop.
	members, err := rdb.Do(ctx, "ZREVRANGEBYLEX", key, start, "-", "LIMIT", 0, n).StringSlice()
	if err != nil {
		return nil, err
	}
	ids := make([]guid.ID, len(members))
	for i, member := range members {
		if ids[i], err = guid.ParseBase32(member); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

func TestScoresLoseIDs(t *testing.T) {
	rdb, ctx := redistest.Start(t, "").Client, t.Context()
	ids := make([]guid.ID, 1000)
	require.NoError(t, guidtest.New(t).Fill(ctx, ids))
	var members []redis.Z
	for _, id := range ids {
		members = append(members, redis.Z{Score: float64(id), Member: id})
	}
	require.NoError(t, rdb.ZAdd(ctx, "timeline", members...).Err())
	above, err := rdb.ZCount(ctx, "timeline", "("+ids[0].String(), "+inf").Result()
	require.NoError(t, err)
	assert.Less(t, above, int64(950), "999 IDs are above the first")
}

func TestTimelinePagesThroughEveryIDInOrder(t *testing.T) {
	rdb, ctx := redistest.Start(t, "").Client, t.Context()
	want := make([]guid.ID, 100)
	require.NoError(t, guidtest.New(t).Fill(ctx, want))
	want = append(want, 9, 10, 1e18-1, 1e18, 1<<63-1) // decimal text would misplace these
	for _, id := range want {
		require.NoError(t, addToTimeline(ctx, rdb, "timeline", id))
	}
	slices.Sort(want)
	slices.Reverse(want)

	var before guid.ID
	for page := range slices.Chunk(want, 8) {
		got, err := pageBefore(ctx, rdb, "timeline", before, 8)
		require.NoError(t, err)
		require.Equal(t, page, got)
		before = got[len(got)-1]
	}
	got, err := pageBefore(ctx, rdb, "timeline", before, 8)
	require.NoError(t, err)
	assert.Empty(t, got)
}
