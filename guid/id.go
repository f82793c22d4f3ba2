package guid

import (
	"database/sql/driver"
	"encoding/binary"
	"fmt"
	"reflect"
	"strconv"
)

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

// String returns id in decimal.
func (id ID) String() string { return strconv.FormatInt(int64(id), 10) }

// Base32 returns id as 13 upper-case Crockford characters, which sort as the numbers do.
func (id ID) Base32() string {
	var text [base32Len]byte
	putDigits(text[:], id, base32Digits, 5)
	return string(text[:])
}

// Hex returns id as 16 lower-case hexadecimal digits, as NSQ does. They sort as the numbers do.
func (id ID) Hex() string {
	var text [hexLen]byte
	putDigits(text[:], id, hexDigits, 4)
	return string(text[:])
}

const binaryLen = 8

// check keeps encoders from writing what the decoders would refuse.
func (id ID) check() error {
	if id < 0 {
		return invalidText(id.String(), "is negative")
	}
	return nil
}

// AppendText implements [encoding.TextAppender], in decimal.
func (id ID) AppendText(b []byte) ([]byte, error) {
	if id < 0 {
		return b, id.check()
	}
	return strconv.AppendUint(b, uint64(id), 10), nil
}

// MarshalText implements [encoding.TextMarshaler], in decimal.
func (id ID) MarshalText() ([]byte, error) { return id.AppendText(make([]byte, 0, decimalLen)) }

// UnmarshalText implements [encoding.TextUnmarshaler] with [Parse]. An error leaves id as it was.
func (id *ID) UnmarshalText(text []byte) error { return id.parse(string(text)) }

func (id *ID) parse(s string) error {
	parsed, err := Parse(s)
	if err == nil {
		*id = parsed
	}
	return err
}

// AppendBinary implements [encoding.BinaryAppender]: 8 big-endian bytes, which sort as the numbers do.
func (id ID) AppendBinary(b []byte) ([]byte, error) {
	if id < 0 {
		return b, id.check()
	}
	return binary.BigEndian.AppendUint64(b, uint64(id)), nil
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (id ID) MarshalBinary() ([]byte, error) { return id.AppendBinary(make([]byte, 0, binaryLen)) }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler]. An error leaves id as it was.
func (id *ID) UnmarshalBinary(data []byte) error {
	if len(data) != binaryLen {
		return fmt.Errorf("%w: %d bytes, not %d", ErrInvalidID, len(data), binaryLen)
	}
	return id.set(ID(binary.BigEndian.Uint64(data)))
}

func (id *ID) set(to ID) error {
	err := to.check()
	if err == nil {
		*id = to
	}
	return err
}

// MarshalJSON writes a decimal string, because JavaScript would round a number.
func (id ID) MarshalJSON() ([]byte, error) {
	b, err := id.AppendText(append(make([]byte, 0, decimalLen+2), '"'))
	if err != nil {
		return nil, err
	}
	return append(b, '"'), nil
}

// UnmarshalJSON reads a decimal string or an integer. An error, or null, leaves id as it was.
func (id *ID) UnmarshalJSON(data []byte) error {
	if last := len(data) - 1; last > 0 && data[0] == '"' && data[last] == '"' {
		data = data[1:last]
	} else if string(data) == "null" {
		return nil
	}
	return id.UnmarshalText(data)
}

// Value implements [driver.Valuer] with an int64.
func (id ID) Value() (driver.Value, error) {
	if id < 0 {
		return nil, id.check()
	}
	return int64(id), nil
}

// Scan implements [database/sql.Scanner] for integers and decimal text. An error leaves id as it was.
func (id *ID) Scan(src any) error {
	switch src := src.(type) {
	case nil:
		return fmt.Errorf("%w: NULL; use a *guid.ID for a nullable column", ErrInvalidID)
	case string:
		return id.parse(src)
	case []byte:
		return id.UnmarshalText(src)
	}
	switch v := reflect.ValueOf(src); {
	case v.CanInt():
		return id.set(ID(v.Int()))
	case v.CanUint():
		return id.UnmarshalText(strconv.AppendUint(make([]byte, 0, decimalLen+1), v.Uint(), 10))
	}
	return fmt.Errorf("%w: cannot scan a %T; use an integer or text column", ErrInvalidID, src)
}
