package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/redisstore"
	"github.com/snowguid/snowguid/internal/cli"
	"github.com/snowguid/snowguid/internal/redisclient"
)

var (
	errSentinel       = errors.New("the server is a Sentinel, so the URL needs ?master_name=NAME")
	errClusterOptions = errors.New("the server is in a Cluster, and the URL has a database or an option that a Cluster's client lacks")
)

// redisOptions are the ways to read a Redis URL. Either sentinel is set, or one or both of the others:
// a provider's URL for a Cluster looks like one for a single server, so only the server can tell.
type redisOptions struct {
	sentinel *redis.FailoverOptions
	cluster  *redis.ClusterOptions
	single   *redis.Options
}

// parseRedis takes go-redis's three forms of URL, with guidd's tls_ options.
func parseRedis(u url.URL) (o redisOptions, err error) {
	if u.Host, err = hostAndPort(&u, "6379"); err != nil {
		return o, err
	}
	query := u.Query()
	files, err := takeTLSFiles(query, "tls_ca", "tls_cert", "tls_key")
	if err != nil {
		return o, err
	}
	files.ServerName, _ = takeOption(query, "tls_server_name")
	if u.Scheme != "rediss" && len(query) < len(u.Query()) {
		return o, errors.New("the tls_ options need rediss://")
	}
	u.RawQuery = query.Encode()

	if query.Has("master_name") {
		if o.sentinel, err = redis.ParseFailoverURL(u.String()); err != nil {
			return o, cli.ErrURL
		}
		if s := o.sentinel; s.MasterName == "" || s.ReplicaOnly || s.RouteByLatency || s.RouteRandomly {
			return o, errors.New("a Sentinel's URL needs a master_name, and no option that sends commands to replicas")
		}
		if o.sentinel.TLSConfig != nil {
			o.sentinel.TLSConfig.ServerName = "" // each server is then checked against its own address, not the first Sentinel's
		}
		return o, addTLSFiles(o.sentinel.TLSConfig, files)
	}
	if cluster, parseErr := redis.ParseClusterURL(u.String()); parseErr == nil && strings.Trim(u.Path, "/0") == "" { // it ignores a database's number
		o.cluster, err = cluster, addTLSFiles(cluster.TLSConfig, files)
	}
	if single, parseErr := redis.ParseURL(u.String()); parseErr == nil {
		o.single, err = single, addTLSFiles(single.TLSConfig, files)
	}
	if o.cluster == nil && o.single == nil {
		return o, cli.ErrURL
	}
	return o, err
}

// addTLSFiles adds what the tls_ options gave to go-redis's configuration, which is nil for redis://.
func addTLSFiles(config, files *tls.Config) error {
	if config == nil {
		return nil
	}
	if config.InsecureSkipVerify && (files.RootCAs != nil || files.ServerName != "") {
		return errors.New("skip_verify would ignore tls_ca and tls_server_name")
	}
	config.RootCAs, config.Certificates = files.RootCAs, files.Certificates
	if files.ServerName != "" {
		config.ServerName = files.ServerName
	}
	return nil
}

func redisTarget(address, name string, first, last int64) (target, error) {
	u, err := cli.ParseURL(address)
	if err != nil {
		return target{}, err
	}
	options, err := parseRedis(*u)
	if err != nil {
		return target{}, err
	}
	redisclient.Silence()
	var client *redis.Client // of one server, or of the primary that the Sentinels name
	if options.sentinel != nil {
		client = redis.NewFailoverClient(options.sentinel)
	} else if options.single != nil {
		client = redis.NewClient(options.single)
	}
	var cluster guid.ManagedStore
	if options.cluster != nil {
		nodes := redis.NewClusterClient(options.cluster)
		if cluster, err = redisstore.New(nodes, name, redisstore.WithWorkers(first, last)); err != nil {
			return target{}, err
		}
		if client == nil {
			return target{labelOf(u), func(ctx context.Context) (guid.ManagedStore, error) {
				_, err := nodes.MasterForKey(ctx, name) // logs in to any node that is up
				return cluster, judgeLogin(err, redisRefused)
			}}, nil
		}
	}
	single, err := redisstore.New(client, name, redisstore.WithWorkers(first, last))
	return target{labelOf(u), func(ctx context.Context) (guid.ManagedStore, error) {
		switch info, err := client.Info(ctx).Result(); {
		case redis.IsPermissionError(err): // the store's own error says which rights it needs
			return single, nil
		case errors.Is(err, redis.Nil):
			return nil, judgeLogin(fmt.Errorf("a Sentinel does not know master_name %.40q: %w", u.Query().Get("master_name"), err), redisRefused)
		case err != nil:
			return nil, judgeLogin(fmt.Errorf("redis: INFO: %w", err), redisRefused)
		case strings.Contains(info, "\nsentinel_masters:"):
			return nil, refusal{errSentinel}
		case !strings.Contains(info, "\ncluster_enabled:1"):
			return single, nil
		case cluster == nil:
			return nil, refusal{errClusterOptions}
		}
		return cluster, nil
	}}, err
}

// redisRefused goes by an answer's first word. A state that passes has a word of its own, such as
// LOADING or MASTERDOWN, except for a lack of connections. Nil is a Sentinel's answer to an unknown name.
func redisRefused(err error) bool {
	answer, ok := errors.AsType[redis.Error](err)
	if !ok || redis.HasErrorPrefix(err, "max number of clients") {
		return false
	}
	word, _, _ := strings.Cut(answer.Error(), " ")
	return errors.Is(err, redis.Nil) || slices.Contains([]string{"ERR", "NOAUTH", "WRONGPASS", "DENIED"}, word)
}
