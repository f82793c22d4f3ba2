// Package redisclient sets up go-redis for this project's commands and tests.
package redisclient

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"
)

type silence struct{}

func (silence) Printf(context.Context, string, ...any) {}

// Silence stops go-redis's own log. Its failures come back as errors too.
func Silence() { redis.SetLogger(silence{}) }

// FromURL returns a silent client. Its error quotes nothing: in a URL that is malformed, any part
// may be the password.
func FromURL(address string) (*redis.Client, error) {
	u, err := url.Parse(address)
	options, optionsErr := redis.ParseURL(address)
	if err != nil || optionsErr != nil || strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@") {
		return nil, errors.New("needs a URL like redis://user:password@host:6379/0, with the password percent-encoded")
	}
	Silence()
	return redis.NewClient(options), nil
}
