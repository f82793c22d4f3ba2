package recipes

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/guidtest"
)

func TestFirstID(t *testing.T) {
	g := guidtest.New(t)
	id, err := g.Next(t.Context())
	require.NoError(t, err)
	assert.Equal(t, guid.ID(1138126255816704000), id)
}
