package guid_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/guidtest"
)

func Example() {
	g, err := guid.NewGUID(7) // once, with a worker number that no other process uses
	if err != nil {
		log.Fatal(err)
	}
	id, err := g.Next(context.Background()) // from any goroutine
	if err != nil {
		log.Fatal(err)
	}
	parts, err := g.Layout().Decode(id)
	fmt.Println(parts.Worker, err)
	// Output: 7 <nil>
}

// In your own tests, a mock clock makes IDs repeatable and clock faults easy to stage.
func Example_mockClock() {
	mock := clock.NewMock()
	mock.Set(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)) // a new mock reads 1970, too early for an ID
	g, err := guid.NewGUID(7, guid.WithClock(mock))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.NextID())

	mock.Add(-2 * time.Second)
	_, err = g.NextID()
	if rollback, ok := errors.AsType[*guid.RollbackError](err); ok {
		fmt.Println("behind by", rollback.Behind)
	}

	mock.Add(2 * time.Second)
	fmt.Println(g.NextID())
	// Output:
	// 1138126255816732672 <nil>
	// behind by 2s
	// 1138126255816732673 <nil>
}

func ExampleAcquire() {
	ctx := context.Background()
	store := guidtest.NewStore(5, 5) // in a real program, use sqlstore.New
	g, err := guid.Acquire(ctx, store)
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()

	id, err := g.Next(ctx)
	fmt.Println(g.Worker(), id > 0, err)
	// Output: 5 true <nil>
}

func ExampleGUID_Fill() {
	g, err := guid.NewGUID(7)
	if err != nil {
		log.Fatal(err)
	}
	ids := make([]guid.ID, 10_000) // one for each row of a batch
	err = g.Fill(context.Background(), ids)
	fmt.Println(ids[0] > 0, slices.IsSorted(ids), err)
	// Output: true true <nil>
}

func ExampleGUID_NextAfter() {
	g, err := guid.NewGUID(7)
	if err != nil {
		log.Fatal(err)
	}
	parent := g.Layout().MinID(time.Now().Add(20 * time.Millisecond)) // from a host whose clock is ahead
	reply, err := g.NextAfter(context.Background(), parent)
	fmt.Println(reply > parent, err)

	forged := g.Layout().MinID(time.Now().Add(time.Hour))
	_, err = g.NextAfter(context.Background(), forged)
	fmt.Println(errors.Is(err, guid.ErrFutureID))
	// Output:
	// true <nil>
	// true
}

func ExampleLayout_Decode() {
	parts, err := guid.Twitter().Decode(1541815603606036480)
	fmt.Println(parts.Time, parts.Worker, parts.Sequence, err)
	// Output: 2022-06-28 16:07:40.105 +0000 UTC 378 0 <nil>
}

func ExampleID() {
	id := guid.ID(1541815603606036480)
	text, err := json.Marshal(id)
	fmt.Println(id.Base32(), id.Hex(), id.Shard(16), string(text), err)
	// Output: 1ASD13XH1F800 1565a11f6217a000 12 "1541815603606036480" <nil>
}
