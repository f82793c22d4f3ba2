package guid

// ID is an identifier from a [GUID]. Issued IDs are positive, and 0 means "no ID".
//
// As text and in JSON it is a decimal string, in binary 8 big-endian bytes, and in SQL a 64-bit
// integer. For a column that may be NULL, use *ID.
type ID int64

// Shard maps id to one of n shards, 0 to n-1. It is even at any traffic, unlike id % n, which
// sends a quiet generator's IDs all to one shard. When n grows by one, only the IDs that land on
// the new shard move. Results are the same in every release. Shard panics if n <= 0.
func (id ID) Shard(n int) int {
	if n <= 0 {
		panic("guid: Shard needs a positive number of shards")
	}
	// The SplitMix64 finaliser spreads the few bits in which IDs differ.
	key := uint64(id)
	key = (key ^ key>>30) * 0xbf58476d1ce4e5b9
	key = (key ^ key>>27) * 0x94d049bb133111eb
	key ^= key >> 31

	// Jump consistent hashing: Lamping and Veach, 2014.
	for shard := int64(0); ; {
		key = key*2862933555777941757 + 1
		jump := float64(shard+1) * (1 << 31 / float64(int64(key>>33)+1))
		if jump >= float64(n) {
			return int(shard)
		}
		shard = int64(jump)
	}
}
