package compare_test

import (
	"fmt"

	"github.com/snowguid/snowguid/compare"
	"github.com/snowguid/snowguid/guid"
)

// A layout limits how many IDs one worker can make in a tick. A benchmark that asks for IDs in a
// tight loop measures that limit, and not the cost of a call.
func ExampleCeilingNS() {
	fmt.Printf("standard: at least %.0f ns per ID\n", compare.CeilingNS(guid.Standard()))
	fmt.Printf("sonyflake: at least %.0f ns per ID\n", compare.CeilingNS(guid.Sonyflake()))
	// Output:
	// standard: at least 244 ns per ID
	// sonyflake: at least 39062 ns per ID
}
