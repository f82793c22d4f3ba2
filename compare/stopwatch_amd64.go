package compare

// Stopwatch names what times a single call.
const Stopwatch = "the processor's cycle counter, which warms no library's clock code"

// stamp reads the cycle counter. The purego tag leaves it on, so that both builds are timed alike.
func stamp() int64
