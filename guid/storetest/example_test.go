package storetest_test

import (
	"testing"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
	"github.com/snowguid/snowguid/guid/storetest"
)

// This checks the file store. To check your own, call its constructor instead.
func ExampleRun() {
	var t *testing.T // your test's argument

	storetest.Run(t, func(t *testing.T, first, last int64) guid.Store {
		store, err := filestore.New(t.TempDir(), first, last) // each call must give an empty store
		if err != nil {
			t.Fatal(err)
		}
		return store
	})
}
