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

// An ID is an identifier that a [GUID] has issued. Issued IDs are positive, so 0 can mean "no ID".
//
// Use ID as the type of your fields. In SQL it is stored as a 64-bit integer. In JSON it is a
// decimal string, because JavaScript would round a number, and in Redis it is decimal text. For a
// column or a JSON field that may be null, use *ID.
//
// To find when an ID was made, and by which worker, use [Layout.Decode].
type ID int64

// Shard assigns id to one of n shards, numbered 0 to n-1. It panics if n <= 0.
//
// Shard spreads IDs from any source evenly, which id % n does not. Most other libraries start each
// tick at sequence 0, as this one does on a mock clock. Under light traffic their IDs then all have
// the same low bits, and id % n can send them all to one shard.
//
// When n grows by one, the only IDs that move are those that go to the new shard. The result for a
// given id and n is the same in every release.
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

// String returns id in decimal. [Parse] reads it.
func (id ID) String() string { return strconv.FormatInt(int64(id), 10) }

// Base32 returns id as 13 upper-case characters of Crockford's alphabet. These strings sort in the
// same order as the IDs. [ParseBase32] reads them.
func (id ID) Base32() string {
	var text [base32Len]byte
	putDigits(text[:], id, base32Digits, 5)
	return string(text[:])
}

// Hex returns id as 16 lower-case hexadecimal digits, as NSQ writes its IDs. These strings sort in
// the same order as the IDs. [ParseHex] reads them.
func (id ID) Hex() string {
	var text [hexLen]byte
	putDigits(text[:], id, hexDigits, 4)
	return string(text[:])
}

// Base58 returns id as at most 11 characters, the same ones that bwmarrin/snowflake writes. These
// strings do not sort in the order of the IDs. [ParseBase58] reads them.
func (id ID) Base58() string {
	var text [base58Len]byte
	for i, rest := len(text)-1, uint64(id); ; i, rest = i-1, rest/58 {
		if text[i] = base58Digits[rest%58]; rest < 58 {
			return string(text[i:])
		}
	}
}

// Bytes returns id as 8 bytes in big-endian order. As keys, these sort in the same order as the IDs.
// [FromBytes] reads them.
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

// UnmarshalText implements [encoding.TextUnmarshaler]. It accepts what [Parse] accepts. On an error,
// id is unchanged.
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

// MarshalBinary implements [encoding.BinaryMarshaler]. Despite its name, it writes decimal text.
// go-redis calls this method to send an ID, and in Redis an ID must equal the same number sent as an
// integer. For 8 bytes, use [ID.Bytes].
func (id ID) MarshalBinary() ([]byte, error) { return id.MarshalText() }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler]. It reads decimal text, and also the 8 bytes
// of [ID.Bytes]. On an error, id is unchanged.
//
// If data is 8 bytes that are all ASCII text, it is read as decimal, and is an error if it is not.
// The bytes of a few IDs from 2^61 up look like text. So if you know that data came from [ID.Bytes],
// use [FromBytes].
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

// ScanRedis does what [ID.UnmarshalBinary] does. go-redis calls it to read a field of a hash.
func (id *ID) ScanRedis(value string) error { return id.UnmarshalBinary([]byte(value)) }

func (id *ID) set(to ID) error {
	err := to.check()
	if err == nil {
		*id = to
	}
	return err
}

// UnmarshalJSON reads an ID from a JSON string of digits, or from a JSON integer. On an error or a
// null, id is unchanged.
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

// UnmarshalParam lets gin and echo bind an ID from a path, a query or a form. It accepts what [Parse]
// accepts, and reads an empty parameter as 0, as they do for integers. On an error, id is unchanged.
func (id *ID) UnmarshalParam(param string) error {
	return id.UnmarshalText([]byte(cmp.Or(param, "0")))
}

// MarshalGQL writes id for gqlgen, as a decimal string.
func (id ID) MarshalGQL(w io.Writer) { _, _ = io.WriteString(w, `"`+id.String()+`"`) }

// UnmarshalGQL reads a decimal string or an integer for gqlgen. On an error, id is unchanged.
func (id *ID) UnmarshalGQL(input any) error {
	switch v := reflect.ValueOf(input); {
	case v.Kind() == reflect.String: // a json.Number too
		return id.UnmarshalText([]byte(v.String()))
	case v.CanInt():
		return id.set(ID(v.Int()))
	}
	return fmt.Errorf("%w: a %T is not a string or an integer", ErrInvalidID, input)
}

// Value implements [driver.Valuer]. It passes id to the database as an int64.
func (id ID) Value() (driver.Value, error) {
	if id < 0 {
		return nil, id.check()
	}
	return int64(id), nil
}

// Scan implements [database/sql.Scanner]. It reads an integer or decimal text. NULL is an error, so
// use *ID for a column that may be NULL. On an error, id is unchanged.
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
