package main

import (
	"context"
	"errors"
	"fmt"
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

// redisTarget takes go-redis's three forms of URL: a Sentinel's has master_name, and a Cluster's may
// have addr. This is not in redisclient, because the library's oldest go-redis cannot parse the first.
func redisTarget(address, name string, first, last int64) (target, error) {
	u, err := cli.ParseURL(address)
	if err != nil {
		return target{}, err
	}
	redisclient.Silence()
	storeOn := func(c redis.UniversalClient) (guid.ManagedStore, error) {
		return redisstore.New(c, name, redisstore.WithWorkers(first, last))
	}
	if u.Query().Has("master_name") {
		options, err := redis.ParseFailoverURL(address)
		if err != nil {
			return target{}, cli.ErrURL
		}
		if options.MasterName == "" || options.ReplicaOnly || options.RouteByLatency || options.RouteRandomly {
			return target{}, errors.New("a Sentinel's URL needs a master_name, and no option that sends commands to replicas")
		}
		store, err := storeOn(redis.NewFailoverClient(options))
		return target{labelOf(u), always(store)}, err
	}

	var cluster guid.ManagedStore // nil if the URL is not one for a Cluster

	// The parser ignores a database's number.
	if options, err := redis.ParseClusterURL(address); err == nil && strings.Trim(u.Path, "/0") == "" {
		if cluster, err = storeOn(redis.NewClusterClient(options)); err != nil {
			return target{}, err
		}
	}
	client, err := redisclient.FromURL(address)
	if err != nil && cluster != nil {
		return target{labelOf(u), always(cluster)}, nil
	} else if err != nil {
		return target{}, err
	}
	single, err := storeOn(client)
	// A provider's URL for a Cluster looks like one for a single server, so only the server can tell.
	return target{labelOf(u), func(ctx context.Context) (guid.ManagedStore, error) {
		switch info, err := client.Info(ctx).Result(); {
		case redis.IsPermissionError(err): // the store's own error says which rights it needs
			return single, nil
		case err != nil:
			return nil, fmt.Errorf("redis: INFO: %w", err)
		case strings.Contains(info, "\nsentinel_masters:"):
			return nil, errSentinel
		case !strings.Contains(info, "\ncluster_enabled:1"):
			return single, nil
		case cluster == nil:
			return nil, errClusterOptions
		}
		return cluster, nil
	}}, err
}

func redisRefusesURL(err error) bool {
	return redis.IsAuthError(err) || isAny(err, errSentinel, errClusterOptions) ||
		redis.HasErrorPrefix(err, "DB index") || redis.HasErrorPrefix(err, "This instance has cluster support disabled")
}
