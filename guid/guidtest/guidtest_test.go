package guidtest_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/guidtest"
)

func TestSameIDsWhateverRanBeforeAndNoWait(t *testing.T) {
	outside, err := guid.NewGUID(0)
	require.NoError(t, err)
	_, err = outside.NextID()
	require.NoError(t, err)
	for range 2 {
		synctest.Test(t, func(t *testing.T) {
			began, g, ids := time.Now(), guidtest.New(t), make([]guid.ID, 100*4096+1)
			require.NoError(t, g.Fill(t.Context(), ids))
			assert.Equal(t, guid.ID(1138126255816704000), ids[0])
			assert.Equal(t, guid.ID(1138126255816704000+100<<22), ids[100*4096])

			last, err := g.NextAfter(t.Context(), ids[100*4096])
			require.NoError(t, err)
			_, err = g.NextAfter(t.Context(), last+1<<22)
			require.ErrorIs(t, err, guid.ErrFutureID)
			assert.Zero(t, time.Since(began))
		})
	}
}

func TestOptionsOverrideAndTheGeneratorIsClosed(t *testing.T) {
	late, mock := guid.JSSafe(), clock.NewMock()
	late.Epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	mock.Set(guid.Standard().Epoch.Add(time.Millisecond))
	var g *guid.GUID
	t.Run("", func(t *testing.T) {
		for want, option := range map[int64]guid.Option{1: guid.WithLayout(late), 1 << 22: guid.WithClock(mock)} {
			g = guidtest.New(t, option)
			id, err := g.NextID()
			require.NoError(t, err)
			assert.Equal(t, want, id)
		}
	})
	require.ErrorIs(t, g.Ready(), guid.ErrClosed)
}
