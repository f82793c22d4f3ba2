package redisstore_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/redisstore"
)

// Each process acquires one generator when it starts, and closes it before it closes the client.
func Example() {
	ctx := context.Background()
	options, err := redis.ParseURL(os.Getenv("REDIS_URL"))
	if err != nil {
		log.Fatal(err)
	}
	store, err := redisstore.New(redis.NewClient(options), "myapp") // the same name in every process
	if err != nil {
		log.Fatal(err)
	}
	g, err := guid.Acquire(ctx, store) // waits 12 s if the store is new, or Redis has just restarted
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()

	fmt.Println(g.Next(ctx)) // sends nothing to Redis
}
