package redisclient

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestURLGivesAnAddressThatCanBeDialled(t *testing.T) {
	for address, want := range map[string]string{
		"redis://[::1]": "[::1]:6379", "redis://[::1]:7000/2": "[::1]:7000", "redis://:p%40ss@db": "db:6379", "unix:///run/redis.sock": "/run/redis.sock",
	} {
		client, err := FromURL(address) // which connects to nothing
		require.NoError(t, err, address)
		assert.Equal(t, want, client.Options().Addr)
		require.NoError(t, client.Close())
	}
}
