package storetest_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
)

const (
	reserveWritesNothing flaw = "reserveWritesNothing"
	reserveIgnoresOwner  flaw = "reserveIgnoresOwner"
)

// managedStore is a file store that is right except for the flaw of its Reserve.
type managedStore struct {
	*filestore.Store
	flaw flaw
}

func newManagedStore(t *testing.T, first, last int64, f flaw) guid.Store {
	store, err := filestore.New(t.TempDir(), first, last, filestore.WithWindow(time.Minute))
	require.NoError(t, err)
	return managedStore{store, f}
}

func (s managedStore) Reserve(ctx context.Context, l guid.Layout, worker int64, purpose string) error {
	if s.flaw == reserveIgnoresOwner {
		_ = s.Store.Reserve(ctx, l, worker, purpose)
	}
	return nil
}
