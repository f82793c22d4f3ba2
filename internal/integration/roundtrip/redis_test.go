package roundtrip

import (
	"encoding/hex"
	"encoding/json"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/redistest"
)

type hash struct {
	ID      guid.ID  `redis:"id"`
	ReplyTo *guid.ID `redis:"reply_to,omitempty"`
}

func TestAnIDInRedisIsItsDecimalNumber(t *testing.T) {
	rdb, ctx := redistest.Start(t, "").Client, t.Context()
	for _, id := range ids {
		decimal := strconv.FormatInt(int64(id), 10)
		forms := []any{id, &id, int64(id), decimal}
		for _, written := range forms {
			require.NoError(t, rdb.FlushAll(ctx).Err())

			require.NoError(t, rdb.Set(ctx, "string", written, 0).Err())
			assert.Equal(t, decimal, rdb.Get(ctx, "string").Val(), "%T", written)
			var got guid.ID
			require.NoError(t, rdb.Get(ctx, "string").Scan(&got))
			assert.Equal(t, id, got)

			require.NoError(t, rdb.SAdd(ctx, "set", written).Err())
			for _, asked := range forms {
				assert.True(t, rdb.SIsMember(ctx, "set", asked).Val(), "added as %T, asked for as %T", written, asked)
			}

			require.NoError(t, rdb.ZAdd(ctx, "sorted", redis.Z{Score: 7, Member: written}).Err())
			assert.Equal(t, []string{decimal}, rdb.ZRange(ctx, "sorted", 0, -1).Val())

			require.NoError(t, rdb.MSet(ctx, written, "under a key").Err())
			assert.Equal(t, "under a key", rdb.Get(ctx, id.String()).Val())
			require.NoError(t, rdb.HSet(ctx, "hash", written, "under a field").Err())
			assert.Equal(t, "under a field", rdb.HGet(ctx, "hash", id.String()).Val())
		}
	}
}

func TestRedisHashOfAStruct(t *testing.T) {
	rdb, ctx := redistest.Start(t, "").Client, t.Context()
	for _, id := range ids {
		for _, want := range []hash{{ID: id}, {ID: id, ReplyTo: &id}} {
			require.NoError(t, rdb.Del(ctx, "h").Err())
			require.NoError(t, rdb.HSet(ctx, "h", want).Err())
			assert.Equal(t, id.String(), rdb.HGet(ctx, "h", "id").Val())
			var all, some hash
			require.NoError(t, rdb.HGetAll(ctx, "h").Scan(&all))
			assert.Equal(t, want, all)
			require.NoError(t, rdb.HMGet(ctx, "h", "id", "reply_to").Scan(&some))
			assert.Equal(t, want, some)
		}
	}
}

func TestRedisPanicsOnANilID(t *testing.T) {
	s := redistest.Start(t, "")
	assert.Panics(t, func() {
		s.NewClient().HSet(t.Context(), "h", struct {
			ReplyTo *guid.ID `redis:"reply_to"`
		}{})
	}, "docs/recipes.md asks for omitempty because of this")
}

func TestRedisScanSlice(t *testing.T) {
	rdb, ctx := redistest.Start(t, "").Client, t.Context()
	var pointers []*guid.ID
	for _, id := range ids {
		require.NoError(t, rdb.RPush(ctx, "list", id).Err())
		pointers = append(pointers, &id)
	}
	var got []guid.ID
	require.NoError(t, rdb.LRange(ctx, "list", 0, -1).ScanSlice(&got))
	assert.Equal(t, ids, got)
	var gotPointers []*guid.ID
	require.NoError(t, rdb.LRange(ctx, "list", 0, -1).ScanSlice(&gotPointers))
	assert.Equal(t, pointers, gotPointers)
}

func TestRedisRefusesWhatIsNoID(t *testing.T) {
	rdb, ctx := redistest.Start(t, "").Client, t.Context()
	require.ErrorIs(t, rdb.Set(ctx, "s", guid.ID(-1), 0).Err(), guid.ErrInvalidID)
	for _, bad := range []string{"", "-1", "1.5e18", "9223372036854775808"} {
		require.NoError(t, rdb.HSet(ctx, "h", "id", bad).Err())
		got := hash{ID: tweet}
		require.ErrorIs(t, rdb.HGet(ctx, "h", "id").Scan(&got.ID), guid.ErrInvalidID, bad)
		require.ErrorIs(t, rdb.HGetAll(ctx, "h").Scan(&got), guid.ErrInvalidID, bad)
		assert.Equal(t, tweet, got.ID)
	}
}

// storedRedis returns a server whose keys "string", "hash" and "set" hold IDs as eight bytes.
func storedRedis(t *testing.T) *redis.Client {
	var pin struct {
		String string
		Hash   map[string]string
		Set    []string
	}
	require.NoError(t, json.Unmarshal(stored(t, "redis.json"), &pin))
	raw := func(text string) []byte {
		b, err := hex.DecodeString(text)
		require.NoError(t, err)
		return b
	}
	rdb, ctx := redistest.Start(t, "").Client, t.Context()
	require.NoError(t, rdb.Set(ctx, "string", raw(pin.String), 0).Err())
	for field, value := range pin.Hash {
		require.NoError(t, rdb.HSet(ctx, "hash", field, raw(value)).Err())
	}
	for _, member := range pin.Set {
		require.NoError(t, rdb.SAdd(ctx, "set", raw(member)).Err())
	}
	return rdb
}

func TestRedisReadsIDsStoredAsEightBytes(t *testing.T) {
	rdb, ctx := storedRedis(t), t.Context()
	var id guid.ID
	require.NoError(t, rdb.Get(ctx, "string").Scan(&id))
	assert.Equal(t, tweet, id)
	var fields hash
	require.NoError(t, rdb.HGetAll(ctx, "hash").Scan(&fields))
	assert.Equal(t, hash{ID: tweet, ReplyTo: new(noFloat)}, fields)
	var members []guid.ID
	require.NoError(t, rdb.SMembers(ctx, "set").ScanSlice(&members))
	assert.ElementsMatch(t, ids, members)
}

func TestChangelogStepsForSetMembers(t *testing.T) {
	rdb, ctx := storedRedis(t), t.Context()
	for _, id := range ids {
		found, err := rdb.SIsMember(ctx, "set", id).Result()
		require.NoError(t, err)
		assert.False(t, found, "the two forms are not equal")
		b := id.Bytes()
		assert.True(t, rdb.SIsMember(ctx, "set", b[:]).Val())
	}

	require.NoError(t, rdb.SAdd(ctx, "set", tweet).Err()) // an upgraded writer got there first
	for range 2 {                                         // the step is safe to repeat
		members, err := rdb.SMembers(ctx, "set").Result()
		require.NoError(t, err)
		for _, member := range members {
			var id guid.ID
			require.NoError(t, id.UnmarshalBinary([]byte(member)))
			require.NoError(t, rdb.SRem(ctx, "set", member).Err())
			require.NoError(t, rdb.SAdd(ctx, "set", id).Err())
		}
		assert.EqualValues(t, len(ids), rdb.SCard(ctx, "set").Val())
		for _, id := range ids {
			assert.True(t, rdb.SIsMember(ctx, "set", id).Val())
		}
	}
}
