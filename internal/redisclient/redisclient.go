// Package redisclient sets up go-redis for this project's commands and tests.
package redisclient

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/snowguid/snowguid/internal/cli"
)

type silence struct{}

func (silence) Printf(context.Context, string, ...any) {}

// Silence stops go-redis's own log. Its failures come back as errors too.
func Silence() { redis.SetLogger(silence{}) }

// FromURL returns a silent client. Its error does not show the password.
func FromURL(address string) (*redis.Client, error) {
	u, err := cli.ParseURL(address)
	if err != nil {
		return nil, cli.ErrURL
	}
	options, err := redis.ParseURL(u.String())
	if err != nil {
		return nil, cli.ErrURL
	}
	Silence()
	return redis.NewClient(options), nil
}
