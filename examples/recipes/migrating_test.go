package recipes

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/bwmarrin/snowflake"
	"github.com/sony/sonyflake"
	sonyflakev2 "github.com/sony/sonyflake/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
)

func fromBwmarrin(node int64) (*guid.GUID, error) {
	return guid.NewGUID(node, guid.WithLayout(guid.Twitter()))
}

func readBwmarrinGob(r io.Reader) (Message, error) {
	var old struct {
		ID   int64 // was snowflake.ID
		Body string
	}
	err := gob.NewDecoder(r).Decode(&old)
	return Message{ID: guid.ID(old.ID), Body: old.Body}, err
}

func fromSonyflakeV1(machineID uint16) (*guid.GUID, error) {
	return guid.NewGUID(int64(machineID), guid.WithLayout(guid.Sonyflake()))
}

func fromSonyflakeV2(machineID int) (*guid.GUID, error) {
	layout := guid.Sonyflake()
	layout.Epoch = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	return guid.NewGUID(int64(machineID), guid.WithLayout(layout))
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

func checkAtStartUp(ctx context.Context, g *guid.GUID, largest guid.ID, createdAt time.Time) error {
	if largest == 0 { // an empty table
		return nil
	}
	parts, err := g.Layout().Decode(largest)
	if err != nil {
		return err
	}
	if parts.Time.Sub(createdAt).Abs() > 10*time.Minute {
		return fmt.Errorf("ID %d reads as %v, but its row is from %v; check the layout", largest, parts.Time, createdAt)
	}
	if _, err := g.NextAfter(ctx, largest); err != nil {
		return fmt.Errorf("new IDs would sort before stored ones; check the clock: %w", err)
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
	require.NoError(t, checkAtStartUp(t.Context(), g, old, want.Time))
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

func TestDefaultLayoutSortsYearsBeforeBwmarrin(t *testing.T) {
	g, err := guid.NewGUID(378)
	require.NoError(t, err)
	defer g.Close()
	now := time.Now()
	require.ErrorContains(t, checkAtStartUp(t.Context(), g, guid.Twitter().MinID(now), now), "check the layout")

	id, err := g.Next(t.Context())
	require.NoError(t, err)
	assert.Less(t, id, guid.Twitter().MinID(now.AddDate(-6, 0, 0)))
}

func TestBwmarrinsForms(t *testing.T) {
	for _, old := range []snowflake.ID{1, 57, 58, 1541815603606036480, 1<<63 - 1} {
		id := guid.ID(old)
		assert.Equal(t, old.String(), id.String())
		assert.Equal(t, old.IntBytes(), id.Bytes())
		assert.Equal(t, old.Bytes(), []byte(id.String()))
		assert.Equal(t, old.Base58(), id.Base58())
		got, err := guid.ParseBase58(old.Base58())
		require.NoError(t, err)
		assert.Equal(t, id, got)

		data, err := json.Marshal(old)
		require.NoError(t, err)
		var fromJSON guid.ID
		require.NoError(t, json.Unmarshal(data, &fromJSON))
		assert.Equal(t, id, fromJSON)
	}

	const old snowflake.ID = 1541815603606036480
	got, _ := guid.ParseBase32(old.Base32())
	assert.NotEqual(t, guid.ID(old), got)
}

func TestBwmarrinsGobNeedsAnInteger(t *testing.T) {
	var data bytes.Buffer
	require.NoError(t, gob.NewEncoder(&data).Encode(struct {
		ID   snowflake.ID
		Body string
	}{1541815603606036481, "hello"}))
	require.ErrorContains(t, gob.NewDecoder(bytes.NewReader(data.Bytes())).Decode(new(Message)), "wrong type")
	got, err := readBwmarrinGob(&data)
	require.NoError(t, err)
	assert.Equal(t, Message{ID: 1541815603606036481, Body: "hello"}, got)
}

// sonyflakeV1 returns an ID of machine 456, and its fields as that library reads them.
func sonyflakeV1(t *testing.T) (guid.ID, guid.Parts) {
	sony, err := sonyflake.New(sonyflake.Settings{MachineID: func() (uint16, error) { return 456, nil }})
	require.NoError(t, err)
	id, err := sony.NextID()
	require.NoError(t, err)
	made := time.Date(2014, 9, 1, 0, 0, 0, 0, time.UTC).Add(sonyflake.ElapsedTime(id))
	return guid.ID(id), guid.Parts{Time: made, Worker: 456, Sequence: int64(sonyflake.SequenceNumber(id))}
}

// sonyflakeV2 is sonyflakeV1 for the other version.
func sonyflakeV2(t *testing.T, settings sonyflakev2.Settings) (guid.ID, guid.Parts) {
	settings.MachineID = func() (int, error) { return 456, nil }
	sony, err := sonyflakev2.New(settings)
	require.NoError(t, err)
	id, err := sony.NextID()
	require.NoError(t, err)
	return guid.ID(id), guid.Parts{Time: sony.ToTime(id), Worker: 456, Sequence: sony.Decompose(id)["sequence"]}
}

func TestFromSonyflakeV1(t *testing.T) {
	old, parts := sonyflakeV1(t)
	g, err := fromSonyflakeV1(457)
	require.NoError(t, err)
	continues(t, g, old, parts)
}

func TestFromSonyflakeV2(t *testing.T) {
	old, parts := sonyflakeV2(t, sonyflakev2.Settings{})
	g, err := fromSonyflakeV2(457)
	require.NoError(t, err)
	continues(t, g, old, parts)
}

func TestFromSonyflakeV2WithSettings(t *testing.T) {
	start := time.Date(2024, 5, 6, 7, 8, 9, 123_456_789, time.UTC)
	old, parts := sonyflakeV2(t, sonyflakev2.Settings{StartTime: start, TimeUnit: 5 * time.Millisecond, BitsSequence: 10, BitsMachineID: 13})
	g, err := guid.NewGUID(457, guid.WithLayout(guid.Layout{
		Epoch: start.Truncate(5 * time.Millisecond), Tick: 5 * time.Millisecond,
		TimeBits: 40, SequenceBits: 10, WorkerBits: 13, SequenceAboveWorker: true,
	}))
	require.NoError(t, err)
	continues(t, g, old, parts)
}

func TestALongSonyflakeTimeUnitNeedsFewerTimeBits(t *testing.T) {
	old, want := sonyflakeV2(t, sonyflakev2.Settings{TimeUnit: time.Second})
	layout := guid.Sonyflake()
	layout.Epoch, layout.Tick = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC), time.Second
	require.ErrorIs(t, layout.Validate(), guid.ErrInvalidLayout)
	layout.TimeBits = 33
	parts, err := layout.Decode(old)
	require.NoError(t, err)
	want.Time = want.Time.UTC()
	assert.Equal(t, want, parts)
}

func TestStartUpCheckCatchesTheWrongSonyflake(t *testing.T) {
	v1, err := fromSonyflakeV1(457)
	require.NoError(t, err)
	defer v1.Close()
	v2, err := fromSonyflakeV2(457)
	require.NoError(t, err)
	defer v2.Close()

	old, _ := sonyflakeV1(t)
	require.NoError(t, checkAtStartUp(t.Context(), v1, old, time.Now()))
	require.ErrorContains(t, checkAtStartUp(t.Context(), v2, old, time.Now()), "check the layout")

	old, _ = sonyflakeV2(t, sonyflakev2.Settings{})
	require.NoError(t, checkAtStartUp(t.Context(), v2, old, time.Now()))
	require.ErrorContains(t, checkAtStartUp(t.Context(), v1, old, time.Now()), "check the layout")
	_, err = v1.NextAfter(t.Context(), old)
	require.NoError(t, err, "order alone does not show this mistake")
}

func TestStartUpCheckCatchesASlowClockAndPassesAnEmptyTable(t *testing.T) {
	g, err := guid.NewGUID(378)
	require.NoError(t, err)
	defer g.Close()
	later := time.Now().Add(time.Hour)
	require.ErrorIs(t, checkAtStartUp(t.Context(), g, g.Layout().MinID(later), later), guid.ErrFutureID)
	require.NoError(t, checkAtStartUp(t.Context(), g, 0, time.Time{}))
}

func TestFromOwnEpoch(t *testing.T) {
	now := time.Now().UnixMilli() - 1 // the old generator's last tick has passed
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
