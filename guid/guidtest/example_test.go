package guidtest_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/guidtest"
)

// The IDs are the same in every run, so a test can compare them with constants or a golden file.
func ExampleNew() {
	var t *testing.T // your test's argument

	g := guidtest.New(t) // pass it to the code under test
	id, err := g.Next(t.Context())
	if err != nil || id != 1138126255816704000 {
		t.Fatalf("got %v, %v", id, err)
	}
}

// A store in memory lets you test code that calls Acquire, with no database.
func ExampleNewStore() {
	store := guidtest.NewStore(5, 5) // it has only worker 5
	g, err := guid.Acquire(context.Background(), store)
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()

	fmt.Println(g.Worker())
	// Output: 5
}
