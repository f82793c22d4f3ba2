package filestore_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
)

func Example() {
	dir, err := os.MkdirTemp("", "snowguid") // in production, a directory that lasts
	if err != nil {
		log.Fatal(err)
	}
	store, err := filestore.New(dir, 16, 31) // this host's workers
	if err != nil {
		log.Fatal(err)
	}
	g, err := guid.Acquire(context.Background(), store)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.Worker() >= 16, g.Close(), os.RemoveAll(dir))
	// Output: true <nil> <nil>
}
