package guid_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

var presets = map[string]guid.Layout{
	"standard": guid.Standard(), "jssafe": guid.JSSafe(), "twitter": guid.Twitter(), "discord": guid.Discord(),
	"instagram": guid.Instagram(), "sonyflake": guid.Sonyflake(), "nsq": guid.NSQ(), "mastodon": guid.Mastodon(),
}

func TestPublicIDsDecode(t *testing.T) {
	for _, row := range records(t, "vectors.csv") {
		l, id := presets[row[0]], guid.ID(number(t, row[1]))
		parts, err := l.Decode(id)
		require.NoError(t, err)
		assert.Equal(t, []int64{number(t, row[2]), number(t, row[3]), number(t, row[4])},
			[]int64{parts.Time.UnixMilli(), parts.Worker, parts.Sequence}, row)
	}
}

// Stores hold these strings, so they can never change.
func TestLayoutNamesAreFixed(t *testing.T) {
	for name, want := range map[string]string{
		"standard":  "epoch=2017-05-27T08:52:35.25Z tick=1ms bits=time:41,worker:10,sequence:12",
		"jssafe":    "epoch=2017-05-27T08:52:35.25Z tick=1ms bits=time:41,worker:5,sequence:7",
		"sonyflake": "epoch=2014-09-01T00:00:00Z tick=10ms bits=time:39,sequence:8,worker:16",
		"mastodon":  "epoch=1970-01-01T00:00:00Z tick=1ms bits=time:43,worker:0,sequence:16",
		"nsq":       "epoch=2012-10-28T16:23:41.999013888Z tick=1.048576ms bits=time:41,worker:10,sequence:12",
	} {
		assert.Equal(t, want, presets[name].String())
	}
}

func TestLayoutNamesAreEqualExactlyWhenTheIDsAre(t *testing.T) {
	base := guid.Layout{Epoch: time.Now(), Tick: ms, TimeBits: 40, SequenceBits: 8}
	same := base
	same.Epoch, same.SequenceAboveWorker = base.Epoch.In(time.FixedZone("", 60)), true
	assert.Equal(t, base.String(), same.String())

	names := map[string]bool{base.String(): true}
	for _, change := range []func(*guid.Layout){
		func(l *guid.Layout) { l.Epoch = l.Epoch.Add(1) },
		func(l *guid.Layout) { l.Tick++ },
		func(l *guid.Layout) { l.TimeBits++ },
		func(l *guid.Layout) { l.SequenceBits++ },
		func(l *guid.Layout) { l.WorkerBits++ },
		func(l *guid.Layout) { l.WorkerBits, l.SequenceAboveWorker = 1, true },
	} {
		l := base
		change(&l)
		require.NotContains(t, names, l.String())
		names[l.String()] = true
	}
}

func TestInvalidLayoutsAreRefusedEverywhere(t *testing.T) {
	for cause, change := range map[string]func(*guid.Layout){
		"Epoch":        func(l *guid.Layout) { l.Epoch = time.Time{} },
		"Tick":         func(l *guid.Layout) { l.Tick = 0 },
		"TimeBits":     func(l *guid.Layout) { l.TimeBits = 0 },
		"negative":     func(l *guid.Layout) { l.WorkerBits = -1 },
		"more than 63": func(l *guid.Layout) { l.SequenceBits++ },
		"add up":       func(l *guid.Layout) { l.WorkerBits, l.SequenceBits = math.MaxInt, math.MaxInt },
		"lifetime":     func(l *guid.Layout) { l.Tick = time.Second },
	} {
		l := guid.Standard()
		change(&l)
		require.ErrorContains(t, l.Validate(), cause)
		_, decodeErr := l.Decode(1)
		_, composeErr := l.Compose(guid.Parts{Time: t0})
		_, _, groupErr := l.GroupWorkers(0, 1)
		for _, err := range []error{l.Validate(), decodeErr, composeErr, groupErr} {
			require.ErrorIs(t, err, guid.ErrInvalidLayout, cause)
		}
		assert.Zero(t, l.MinID(t0))
		assert.Zero(t, l.Expires())
	}
}

func TestComposeAndMinIDAgreeWithDecode(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for name, l := range presets {
		largest := guid.ID(math.MaxInt64 >> (63 - l.TimeBits - l.WorkerBits - l.SequenceBits))
		for range 2000 {
			id := guid.ID(rng.Int64N(int64(largest)))
			parts, err := l.Decode(id)
			require.NoError(t, err)
			require.LessOrEqual(t, l.MinID(parts.Time), id, name)
			require.Greater(t, l.MinID(parts.Time.Add(l.Tick)), id, name)

			parts.Time = parts.Time.Add(l.Tick - 1)
			require.LessOrEqual(t, l.MinID(parts.Time), id, name)
			again, err := l.Compose(parts)
			require.NoError(t, err)
			require.Equal(t, id, again, name)
		}
	}
}

func TestOutOfRangeFields(t *testing.T) {
	l := guid.JSSafe()
	for parts, want := range map[guid.Parts]error{
		{Time: l.Epoch.Add(-1)}:   guid.ErrBeforeEpoch,
		{}:                        guid.ErrBeforeEpoch,
		{Time: l.Expires()}:       guid.ErrTimeOverflow,
		{Time: t0, Worker: 32}:    guid.ErrInvalidWorker,
		{Time: t0, Sequence: 128}: guid.ErrInvalidID,
		{Time: t0, Sequence: -1}:  guid.ErrInvalidID,
	} {
		_, err := l.Compose(parts)
		require.ErrorIs(t, err, want)
	}
	for _, id := range []guid.ID{-1, 1 << 53} {
		_, err := l.Decode(id)
		require.ErrorIs(t, err, guid.ErrInvalidID)
	}
	never := t0.AddDate(1000, 0, 0)
	assert.Equal(t, []guid.ID{0, 1 << 53, math.MaxInt64}, []guid.ID{l.MinID(time.Time{}), l.MinID(never), guid.Standard().MinID(never)})
}

func TestGroupWorkersCoversEveryWorkerOnce(t *testing.T) {
	l := guid.Standard()
	for _, groups := range []int64{1, 3, 4, 1000, 1024} {
		following := int64(0)
		for group := range groups {
			first, last, err := l.GroupWorkers(group, groups)
			require.NoError(t, err)
			require.Equal(t, following, first)
			require.Contains(t, []int64{1024 / groups, 1024/groups + 1}, last-first+1)
			following = last + 1
		}
		assert.EqualValues(t, 1024, following)
	}
	for _, bad := range [][2]int64{{-1, 2}, {2, 2}, {0, 0}, {0, 1025}} {
		_, _, err := l.GroupWorkers(bad[0], bad[1])
		require.ErrorIs(t, err, guid.ErrInvalidWorker)
	}
}

func TestCheckWorkers(t *testing.T) {
	l := guid.JSSafe()
	require.NoError(t, l.CheckWorkers(0, 31))
	require.NoError(t, l.CheckWorkers(7, 7))
	for r, cause := range map[[2]int64]string{{-1, 3}: "-1 is outside 0..31", {0, 32}: "32 is outside 0..31", {5, 4}: "5..4 is not a range"} {
		require.ErrorIs(t, l.CheckWorkers(r[0], r[1]), guid.ErrInvalidWorker)
		require.ErrorContains(t, l.CheckWorkers(r[0], r[1]), cause)
	}
	require.ErrorIs(t, guid.Layout{}.CheckWorkers(0, 0), guid.ErrInvalidLayout)
}

func TestParseLayout(t *testing.T) {
	own := guid.Layout{Epoch: time.Unix(1, 5).UTC(), Tick: 250 * time.Microsecond, TimeBits: 44, SequenceBits: 9}
	for name, l := range map[string]guid.Layout{
		"standard": guid.Standard(), "JSSafe": guid.JSSafe(), "Twitter": guid.Twitter(), "discord": guid.Discord(),
		"INSTAGRAM": guid.Instagram(), "sonyflake": guid.Sonyflake(), "NSQ": guid.NSQ(), "Mastodon": guid.Mastodon(),
		own.String() + "\n": own,
	} {
		for _, text := range []string{name, l.String()} {
			got, err := guid.ParseLayout(text)
			require.NoError(t, err)
			assert.Equal(t, l, got)
		}
	}
	change := func(from, to string) string { return strings.Replace(guid.Standard().String(), from, to, 1) }
	for text, cause := range map[string]string{
		"": "one of discord,", "twiter": `"twiter"`, strings.Repeat("x", 1<<20): "one of", change("12", "12 x"): "written like",
		change("sequence", "worker"): "written like", change("2017", "17"): "parsing time", change("1ms", "1"): "missing unit",
		change("1ms", "0s"): "Tick must be positive", change("41", "42"): "more than 63 bits",
	} {
		l, err := guid.ParseLayout(text)
		require.ErrorIs(t, err, guid.ErrInvalidLayout)
		require.ErrorContains(t, err, cause)
		assert.Less(t, len(err.Error()), 400)
		assert.Zero(t, l)
	}
}
