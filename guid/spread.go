package guid

import "math/bits"

// firstSequence chooses a tick's first sequence number, in the lower half of the range, given how
// many IDs the tick is expected to issue. If every tick began at 0, so would nearly every ID under
// light traffic, and id % n would send them all to one partition.
//
// The choice leaves room for twice the demand, so a busy tick starts at the bottom and no call waits
// for it. Even then it may skip a 2,048th of the range at most: in the standard layout, one number.
// If it never did, every second ID of a saturated worker would be even.
func firstSequence(perTick, demand int64, entropy uint64) int64 {
	half := perTick / 2
	choices := max(min(2*(half-min(demand, half)), half), half/1024)
	first, _ := bits.Mul64(mix(entropy), uint64(choices))
	return int64(first)
}

// mix is the SplitMix64 finaliser: each bit of its result depends on every bit of x.
// It must not change, because users store the results of [ID.Shard].
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
