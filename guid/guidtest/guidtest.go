// Package guidtest helps to test programs that use package guid.
package guidtest

import (
	"time"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/pool"
)

// NewStore returns an empty store in memory, which assigns the workers first to last and reserves
// 3 seconds ahead. It trusts any clock, so it works with a mock. A bad range fails each claim.
func NewStore(first, last int64) guid.Store {
	return pool.New(new(pool.Memory), "guidtest", pool.Settings{Workers: &[2]int64{first, last}, Window: 3 * time.Second}, 1)
}
