package filestore_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
)

// BenchmarkMassStart fills a directory's whole pool at once.
func BenchmarkMassStart(b *testing.B) {
	for b.Loop() {
		s, err := filestore.New(b.TempDir(), 0, 1023)
		require.NoError(b, err)
		generators, errs := make([]*guid.GUID, 1024), make([]error, 1024)
		var wg sync.WaitGroup
		for i := range generators {
			wg.Go(func() { generators[i], errs[i] = guid.Acquire(b.Context(), s) })
		}
		wg.Wait()
		b.StopTimer()
		require.NoError(b, errors.Join(errs...))
		for _, g := range generators {
			require.NoError(b, g.Close())
		}
		b.StartTimer()
	}
}
