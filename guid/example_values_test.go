package guid_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/snowguid/snowguid/guid"
)

// Decode tells when an ID was made, and by which worker.
func ExampleLayout_Decode_standard() {
	parts, err := guid.Standard().Decode(1138126255816732672)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(parts.Time, parts.Worker) // the time is in UTC
	// Output: 2026-01-01 00:00:00 +0000 UTC 7
}

// Two bounds select the rows of January 2026 by their primary key.
func ExampleLayout_MinID() {
	layout := guid.Standard()
	january := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	from, to := layout.MinID(january), layout.MinID(january.AddDate(0, 1, 0))
	fmt.Printf("WHERE id >= %d AND id < %d\n", from, to)
	// Output: WHERE id >= 1138126255816704000 AND id < 1149360279650304000
}

func ExampleBackfill() {
	const worker = 1023 // no generator has used it, or ever will
	b, err := guid.NewBackfill(guid.Standard(), worker, 0)
	if err != nil {
		log.Fatal(err)
	}

	noon := time.Date(2020, 3, 1, 12, 0, 0, 0, time.UTC)
	for _, createdAt := range []time.Time{noon, noon, noon.Add(time.Hour)} { // the rows, sorted by time
		id, err := b.At(createdAt)
		if err != nil {
			log.Fatal(err)
		}
		parts, err := guid.Standard().Decode(id)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(id, parts.Time.Format(time.DateTime))
	}

	_, err = b.At(noon) // earlier than the last row
	fmt.Println(errors.Is(err, guid.ErrOutOfOrder))
	// Output:
	// 365696520294495193 2020-03-01 12:00:00
	// 365696520294495194 2020-03-01 12:00:00
	// 365711619788894645 2020-03-01 13:00:00
	// true
}
