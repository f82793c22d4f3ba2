package roundtrip

import (
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

const (
	tweet      guid.ID = 1541815603606036480
	noFloat    guid.ID = 1<<53 + 1 // the first that a float64 rounds
	eightBytes guid.ID = 12345678  // as long in decimal as any ID is in binary
)

// ids is in increasing order. The files in testdata/stored-binary hold these values.
var ids = []guid.ID{1, eightBytes, noFloat, tweet, math.MaxInt64}

func stored(t *testing.T, name string) []byte {
	data, err := os.ReadFile("../../../testdata/stored-binary/" + name)
	require.NoError(t, err)
	return data
}
