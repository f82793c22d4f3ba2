package guidtest_test

import (
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/guidtest"
	"github.com/snowguid/snowguid/guid/storetest"
)

func TestConformance(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for seconds")
	}
	storetest.Run(t, func(t *testing.T, first, last int64) guid.Store {
		t.Parallel()
		return guidtest.NewStore(first, last)
	}, storetest.WithCrash(func(*testing.T, guid.Lease) {}))
}

func TestStoreTrustsAMock(t *testing.T) {
	s, mock := guidtest.NewStore(7, 7), clock.NewMock()
	mock.Set(time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC))
	g, err := guid.Acquire(t.Context(), s, guid.WithClock(mock))
	require.NoError(t, err)
	_, err = s.Claim(t.Context(), g.Layout(), mock.Now())
	require.ErrorIs(t, err, guid.ErrNoWorker, "the mark is ahead by the mock's time")

	mock.Add(1000 * time.Hour)
	id, err := g.Next(t.Context())
	require.NoError(t, err)
	parts, err := g.Layout().Decode(id)
	require.NoError(t, err)
	assert.Equal(t, guid.Parts{Time: mock.Now().UTC(), Worker: 7}, parts)
	require.NoError(t, g.Close())

	_, err = guid.Acquire(t.Context(), guidtest.NewStore(2, 1))
	require.ErrorIs(t, err, guid.ErrInvalidWorker)
}
