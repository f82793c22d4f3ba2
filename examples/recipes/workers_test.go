package recipes

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
	"github.com/snowguid/snowguid/guid/redisstore"
	"github.com/snowguid/snowguid/internal/redistest"
)

func inRegion(ctx context.Context, client redis.UniversalClient, region int64) (*guid.GUID, error) {
	first, last, err := guid.Standard().GroupWorkers(region, 4)
	if err != nil {
		return nil, err
	}
	store, err := redisstore.New(client, "messages", redisstore.WithWorkers(first, last))
	if err != nil {
		return nil, err
	}
	return guid.Acquire(ctx, store)
}

func inStatefulSet(ctx context.Context, volume string) (*guid.GUID, error) {
	ordinal, err := strconv.ParseInt(os.Getenv("POD_INDEX"), 10, 64)
	if err != nil {
		return nil, fmt.Errorf("POD_INDEX: %w", err)
	}
	store, err := filestore.New(volume, ordinal, ordinal)
	if err != nil {
		return nil, err
	}
	return guid.Acquire(ctx, store)
}

func probe(g *guid.GUID) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := g.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}
}

func TestInRegion(t *testing.T) {
	g, err := inRegion(t.Context(), redistest.Start(t, "").Client, 2)
	require.NoError(t, err)
	assert.EqualValues(t, 2, g.Worker()/256)
	require.NoError(t, g.Close())
}

func TestInStatefulSet(t *testing.T) {
	t.Setenv("POD_INDEX", "12")
	g, err := inStatefulSet(t.Context(), t.TempDir())
	require.NoError(t, err)
	assert.EqualValues(t, 12, g.Worker())
	assert.HTTPSuccess(t, probe(g), "GET", "/", nil)
	require.NoError(t, g.Close())
	assert.HTTPError(t, probe(g), "GET", "/", nil)
}
