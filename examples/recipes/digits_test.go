package recipes

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

var fifteenDigits = guid.Layout{
	Epoch:    time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC),
	Tick:     10 * time.Millisecond,
	TimeBits: 37, WorkerBits: 5, SequenceBits: 7,
}

func TestShortLayoutsKeepToTheirDigitsUntilTheyEnd(t *testing.T) {
	for _, c := range []struct {
		layout                  guid.Layout
		digits, perSecond, ends int
	}{
		{guid.JSSafe(), 16, 128_000, 2087},
		{fifteenDigits, 15, 12_800, 2069},
	} {
		l := c.layout
		largest, err := l.Compose(guid.Parts{Time: l.Expires().Add(-1), Worker: 31, Sequence: 127})
		require.NoError(t, err)
		assert.Equal(t, l.MinID(l.Expires())-1, largest)
		assert.Len(t, largest.String(), c.digits)
		assert.Equal(t, c.perSecond, int(time.Second/l.Tick)<<l.SequenceBits)
		assert.Equal(t, c.ends, l.Expires().Year())

		store, err := sqlstore.New(sqltest.SQLite(t).DB, sqlstore.SQLite, "short")
		require.NoError(t, err)
		g, err := guid.Acquire(t.Context(), store, guid.WithLayout(l))
		require.NoError(t, err)
		ids := make([]guid.ID, 300) // more than two ticks hold
		require.NoError(t, g.Fill(t.Context(), ids))
		require.NoError(t, g.Close())
		assert.IsIncreasing(t, ids)
		assert.LessOrEqual(t, len(ids[299].String()), c.digits)
	}

	parts, err := guid.JSSafe().Decode(1e15)
	require.NoError(t, err)
	assert.Equal(t, "February 2025", parts.Time.Format("January 2006"), "when JSSafe reached 16 digits")
}
