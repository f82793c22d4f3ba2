package guid

import (
	"cmp"
	"database/sql/driver"
	"encoding/binary"
	"fmt"
	"io"
	"reflect"
	"strconv"
)

// ID is an identifier from a [GUID]. Issued IDs are positive, and 0 means "no ID".
//
// To encoders, JSON and Redis among them, it is decimal text, and in SQL a 64-bit integer. For a
// column that may be NULL, use *ID.
type ID int64

// Shard maps id to one of n shards, 0 to n-1. It is even for IDs from any source, unlike id % n:
// where each tick starts at sequence 0, as in most libraries and on a mock clock, that sends a quiet
// generator's IDs all to one shard. When n grows by one, only the IDs that land on the new shard
// move. Results are the same in every release. Shard panics if n <= 0.
func (id ID) Shard(n int) int {
	if n <= 0 {
		panic("guid: Shard needs a positive number of shards")
	}
	key := mix(uint64(id)) // spreads the few bits in which IDs differ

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

// Base58 returns id in the same characters as bwmarrin/snowflake does. They do not sort.
func (id ID) Base58() string {
	var text [base58Len]byte
	for i, rest := len(text)-1, uint64(id); ; i, rest = i-1, rest/58 {
		if text[i] = base58Digits[rest%58]; rest < 58 {
			return string(text[i:])
		}
	}
}

// Bytes returns id in big-endian order, so that keys sort as the numbers do. [FromBytes] reads it.
func (id ID) Bytes() (b [8]byte) {
	binary.BigEndian.PutUint64(b[:], uint64(id))
	return b
}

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
func (id *ID) UnmarshalText(text []byte) error {
	parsed, ok := readDecimal(text)
	if !ok {
		return invalidDecimal(string(text))
	}
	*id = parsed
	return nil
}

// AppendBinary implements [encoding.BinaryAppender], in decimal like [ID.MarshalBinary].
func (id ID) AppendBinary(b []byte) ([]byte, error) { return id.AppendText(b) }

// MarshalBinary implements [encoding.BinaryMarshaler]. It writes decimal text, because go-redis takes
// a value in no other way, and an ID in Redis must equal its number. For 8 bytes, use [ID.Bytes].
func (id ID) MarshalBinary() ([]byte, error) { return id.MarshalText() }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler]. It reads decimal text, and the 8 bytes of
// [ID.Bytes], which is how IDs may have been stored. If 8 bytes are ASCII text, which those of no ID
// below 2^61 are, they must be decimal; [FromBytes] has no such rule. An error leaves id as it was.
func (id *ID) UnmarshalBinary(data []byte) error {
	if len(data) == binaryLen && !isText(data) {
		return id.set(ID(binary.BigEndian.Uint64(data)))
	}
	err := id.UnmarshalText(data)
	if err != nil && len(data) == binaryLen {
		return fmt.Errorf("%w; if these are an ID's 8 bytes, use FromBytes", err)
	}
	return err
}

// isText reports whether data is printable ASCII and line ends. A line end does not count in first
// place, where Standard's IDs of 2023 and 2024 have those bytes.
func isText(data []byte) bool {
	for i, c := range data {
		if lineEnd := i > 0 && (c == '\n' || c == '\r'); !lineEnd && (c < ' ' || c > '~') {
			return false
		}
	}
	return true
}

// ScanRedis is [ID.UnmarshalBinary], under the name that go-redis calls for the field of a hash.
func (id *ID) ScanRedis(value string) error { return id.UnmarshalBinary([]byte(value)) }

func (id *ID) set(to ID) error {
	err := to.check()
	if err == nil {
		*id = to
	}
	return err
}

// UnmarshalJSON reads a decimal string, which is what encoding/json writes because JavaScript would
// round a number, or an integer. An error, or null, leaves id as it was.
func (id *ID) UnmarshalJSON(data []byte) error {
	last := len(data) - 1
	if last < 1 || data[0] != '"' || data[last] != '"' {
		if string(data) == "null" {
			return nil
		}
		return id.UnmarshalText(data)
	}
	if parsed, ok := readDecimal(data[1:last]); ok {
		*id = parsed
		return nil
	}
	// A digit has one escape, which ends in the digit itself: \u0037 is 7.
	text := make([]byte, 0, decimalLen)
	for rest := data[1:last]; len(rest) > 0; rest = rest[1:] {
		if len(rest) > 5 && string(rest[:5]) == `\u003` && rest[5]-'0' < 10 {
			rest = rest[5:]
		}
		text = append(text, rest[0])
	}
	return id.UnmarshalText(text)
}

// UnmarshalParam reads a path, query or form parameter for gin and echo, as [Parse] does. An empty
// one is 0, as it is for their integers. An error leaves id as it was.
func (id *ID) UnmarshalParam(param string) error {
	return id.UnmarshalText([]byte(cmp.Or(param, "0")))
}

// MarshalGQL writes id for gqlgen, as a decimal string.
func (id ID) MarshalGQL(w io.Writer) { _, _ = io.WriteString(w, `"`+id.String()+`"`) }

// UnmarshalGQL reads a decimal string or an integer for gqlgen. An error leaves id as it was.
func (id *ID) UnmarshalGQL(input any) error {
	switch v := reflect.ValueOf(input); {
	case v.Kind() == reflect.String: // a json.Number too
		return id.UnmarshalText([]byte(v.String()))
	case v.CanInt():
		return id.set(ID(v.Int()))
	}
	return fmt.Errorf("%w: a %T is not a string or an integer", ErrInvalidID, input)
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
		return id.UnmarshalText([]byte(src))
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
