package recipes

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/bwmarrin/snowflake"
	"github.com/sony/sonyflake"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
)

func fromBwmarrin(node int64) (*guid.GUID, error) {
	return guid.NewGUID(node, guid.WithLayout(guid.Twitter()))
}

func fromSonyflake(machineID uint16) (*guid.GUID, error) {
	return guid.NewGUID(int64(machineID), guid.WithLayout(guid.Sonyflake()))
}

func fromOwnEpoch(worker int64) (*guid.GUID, error) {
	layout := guid.Standard() // 41/10/12; change the widths too if yours differ
	layout.Epoch = time.UnixMilli(1525705533000)
	return guid.NewGUID(worker, guid.WithLayout(layout))
}

func fromBlogPost(ctx context.Context, dir string) (*guid.GUID, error) {
	store, err := filestore.New(dir, 1, 31) // from 1, because every old ID carries worker 0
	if err != nil {
		return nil, err
	}
	return guid.Acquire(ctx, store)
}

func checkAtStartUp(ctx context.Context, g *guid.GUID, largestStored guid.ID) error {
	if _, err := g.NextAfter(ctx, largestStored); err != nil {
		return fmt.Errorf("new IDs would sort before stored ones; check the layout and the clock: %w", err)
	}
	return nil
}

// continues checks that a new generator reads an old ID rightly, and sorts after it.
func continues(t *testing.T, g *guid.GUID, old guid.ID, want guid.Parts) {
	parts, err := g.Layout().Decode(old)
	require.NoError(t, err)
	want.Time = want.Time.UTC()
	assert.Equal(t, want, parts)
	id, err := g.Next(t.Context())
	require.NoError(t, err)
	assert.Greater(t, id, old)
	require.NoError(t, checkAtStartUp(t.Context(), g, old))
	require.NoError(t, g.Close())
}

func TestFromBwmarrin(t *testing.T) {
	node, err := snowflake.NewNode(378)
	require.NoError(t, err)
	old := node.Generate()
	g, err := fromBwmarrin(378)
	require.NoError(t, err)
	continues(t, g, guid.ID(old), guid.Parts{Time: time.UnixMilli(old.Time()), Worker: old.Node(), Sequence: old.Step()})
}

func TestStartUpCheckCatchesTheWrongLayout(t *testing.T) {
	g, err := guid.NewGUID(378)
	require.NoError(t, err)
	require.ErrorIs(t, checkAtStartUp(t.Context(), g, guid.Twitter().MinID(time.Now())), guid.ErrFutureID)

	id, err := g.Next(t.Context())
	require.NoError(t, err)
	assert.Less(t, id, guid.Twitter().MinID(time.Now().AddDate(-6, 0, 0)))
}

func TestFromSonyflake(t *testing.T) {
	sony, err := sonyflake.New(sonyflake.Settings{MachineID: func() (uint16, error) { return 456, nil }})
	require.NoError(t, err)
	old, err := sony.NextID()
	require.NoError(t, err)
	g, err := fromSonyflake(456)
	require.NoError(t, err)
	made := time.Date(2014, 9, 1, 0, 0, 0, 0, time.UTC).Add(sonyflake.ElapsedTime(old))
	continues(t, g, guid.ID(old), guid.Parts{Time: made, Worker: 456, Sequence: int64(sonyflake.SequenceNumber(old))})
}

func TestFromOwnEpoch(t *testing.T) {
	now := time.Now().UnixMilli()
	g, err := fromOwnEpoch(9)
	require.NoError(t, err)
	continues(t, g, guid.ID((now-1525705533000)<<22|9<<12|4095), guid.Parts{Time: time.UnixMilli(now), Worker: 9, Sequence: 4095})
}

func TestFromBlogPost(t *testing.T) {
	now := time.Now().UnixMilli()
	g, err := fromBlogPost(t.Context(), t.TempDir())
	require.NoError(t, err)
	assert.NotZero(t, g.Worker())
	continues(t, g, guid.ID((now-1495875155250)<<22|462), guid.Parts{Time: time.UnixMilli(now), Sequence: 462})
}
