package testserver_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/internal/testserver"
)

func TestAPortIsNotGivenTwice(t *testing.T) {
	given := map[string]bool{}
	for range 600 { // enough that random choice alone would repeat
		port := testserver.FreePort(t)
		require.False(t, given[port], port)
		given[port] = true
	}
}
