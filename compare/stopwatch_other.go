//go:build !amd64

package compare

import "time"

// Stopwatch names what times a single call.
const Stopwatch = "the monotonic clock, which warms that clock's code and so flatters the schemes that read it"

var origin = time.Now()

func stamp() int64 { return int64(time.Since(origin)) }
