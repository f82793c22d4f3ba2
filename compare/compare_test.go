package compare

import (
	"sync/atomic"
	"testing"

	gouuid "github.com/nu7hatch/gouuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func schemes(tb testing.TB) []Scheme {
	all, err := Schemes()
	require.NoError(tb, err)
	return all
}

func TestSizesOfRealValues(t *testing.T) {
	sizes := map[string]Size{}
	for _, s := range schemes(t) {
		require.NoError(t, s.Generate.Among(3)(300), s.Name)
		if s.Forms != nil {
			size, err := s.Forms.Size()
			require.NoError(t, err)
			sizes[s.Forms.Name] = size
		}
	}
	for name, want := range map[string]Size{
		"snowguid, decimal": {8, 19, 21, true},
		"google/uuid v4":    {16, 36, 38, false},
		"stdlib uuid v4":    {16, 36, 38, false},
		"stdlib uuid v7":    {16, 36, 38, true},
		"oklog/ulid":        {16, 26, 28, true},
	} {
		assert.Equal(t, want, sizes[name], name)
	}
}

func TestWorkIsDoneExactlyNTimes(t *testing.T) {
	for _, n := range []int{0, 1, 63, 257, 100_003} {
		var done atomic.Int64
		s := entry(Scheme{}, func(ids []int64) error {
			done.Add(int64(len(ids)))
			return nil
		}, nil)
		require.NoError(t, s.Generate.Among(Crowd)(n))
		assert.EqualValues(t, n, done.Load())
	}
}

func TestV5HashesADifferentNameEachTime(t *testing.T) {
	fill, seen := viaNames(), map[gouuid.UUID]bool{}
	for _, n := range []int{1, 256, 7} {
		ids := make([]*gouuid.UUID, n)
		require.NoError(t, fill(ids))
		for _, id := range ids {
			seen[*id] = true
		}
	}
	assert.Len(t, seen, 264)
}

func TestGouuidVariantIsFootnoted(t *testing.T) {
	note, err := variantNote()
	require.NoError(t, err)
	assert.Contains(t, note, "is 2ed6657d-e927-568b-55e1-2665a8aea6a2, and should be 2ed6657d-e927-568b-95e1-2665a8aea6a2")
}
