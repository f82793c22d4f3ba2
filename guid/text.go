package guid

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	base32Digits = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	base32Len    = 13
	base58Digits = "123456789abcdefghijkmnopqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ"
	base58Len    = 11 // at most
	hexDigits    = "0123456789abcdef"
	hexLen       = 16
	decimalLen   = 19 // at most
	binaryLen    = 8
	tooLarge     = "does not fit 63 bits"
	notADigit    = 0xff
)

var (
	hexValues    = digitValues(hexDigits, strings.ToUpper(hexDigits))
	base58Values = digitValues(base58Digits)
	base32Values = digitValues(base32Digits, strings.ToLower(base32Digits), "OI", "oi", "OL", "ol")
)

// digitValues maps each byte to its place in one of the alphabets, or to notADigit.
func digitValues(alphabets ...string) (values [256]byte) {
	for i := range values {
		values[i] = notADigit
	}
	for _, digits := range alphabets {
		for i := range len(digits) {
			values[digits[i]] = byte(i)
		}
	}
	return values
}

func putDigits(text []byte, id ID, digits string, width uint) {
	for i, rest := len(text)-1, uint64(id); i >= 0; i, rest = i-1, rest>>width {
		text[i] = digits[rest&(1<<width-1)]
	}
}

// FromBytes reads the form that [ID.Bytes] writes. Other input is [ErrInvalidID].
func FromBytes(b []byte) (ID, error) {
	if len(b) != binaryLen {
		return 0, fmt.Errorf("%w: %d bytes, not %d", ErrInvalidID, len(b), binaryLen)
	}
	id := ID(binary.BigEndian.Uint64(b))
	return max(id, 0), id.check()
}

// Parse reads the form that [ID.String] writes: digits only. Other input is [ErrInvalidID].
func Parse(s string) (ID, error) {
	if id, ok := readDecimal(s); ok {
		return id, nil
	}
	return 0, invalidDecimal(s)
}

// readDecimal reads eight digits at a time, as the bytes of one word.
func readDecimal[T string | []byte](s T) (id ID, ok bool) {
	for len(s) > decimalLen && s[0] == '0' {
		s = s[1:]
	}
	if len(s) == 0 || len(s) > decimalLen {
		return 0, false
	}
	const each = 0x0101_0101_0101_0101
	var n, bad uint64
	for ; len(s) >= 8; s = s[8:] {
		w := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
		w ^= '0' * each
		bad |= w | (w + (0x80-10)*each) // sets the top bit of a byte that is over 9
		w = (w*10 + w>>8) & 0x00ff_00ff_00ff_00ff
		w = (w*100 + w>>16) & 0x0000_ffff_0000_ffff
		n = n*1e8 + (w*10_000+w>>32)&0xffff_ffff
	}
	for i := range len(s) {
		digit := uint64(s[i] ^ '0')
		bad |= digit | (digit + 0x80 - 10)
		n = n*10 + digit
	}
	return ID(n), bad&(0x80*each) == 0 && n <= math.MaxInt64
}

func invalidDecimal(s string) error {
	if strings.HasPrefix(s, "-") {
		return invalidText(s, "is negative")
	}
	return invalidDigits(s, s != "" && strings.Trim(s, "0123456789") == "", "is not a decimal integer")
}

// ParseBase58 reads the form that [ID.Base58] writes, in which case matters. Other input is [ErrInvalidID].
func ParseBase58(s string) (ID, error) {
	var n uint64
	var union byte
	// All but the last of the most digits that there can be, which cannot overflow.
	head := max(min(len(s), base58Len)-1, 0)
	for i := 0; i+1 < head; i += 2 {
		high, low := base58Values[s[i]], base58Values[s[i+1]]
		n, union = n*(58*58)+(uint64(high)*58+uint64(low)), union|high|low
	}
	fits := true
	for i := head &^ 1; i < len(s); i++ {
		value := base58Values[s[i]]
		fits = fits && n <= math.MaxInt64/58
		n, union = n*58+uint64(value), union|value
	}
	if wellFormed := s != "" && union != notADigit; !wellFormed || !fits || n > math.MaxInt64 {
		return 0, invalidDigits(s, wellFormed, "is not base58")
	}
	return ID(n), nil
}

// ParseBase32 reads the form that [ID.Base32] writes, in either case. As Crockford asks, it takes
// I and L for 1, and O for 0. Other input is [ErrInvalidID].
func ParseBase32(s string) (ID, error) {
	n, ok := readDigits(s, base32Len, &base32Values, 5)
	if !ok || base32Values[s[0]] > 7 {
		return 0, invalidDigits(s, ok, "is not 13 Crockford base32 characters")
	}
	return n, nil
}

// ParseHex reads the form that [ID.Hex] writes, in either case. Other input is [ErrInvalidID].
func ParseHex(s string) (ID, error) {
	n, ok := readDigits(s, hexLen, &hexValues, 4)
	if !ok || s[0] > '7' {
		return 0, invalidDigits(s, ok, "is not 16 hexadecimal digits")
	}
	return n, nil
}

// readDigits leaves overflow to its callers: in both forms the first digit has room for 3 bits.
func readDigits(s string, length int, values *[256]byte, width uint) (id ID, ok bool) {
	if len(s) != length {
		return 0, false
	}
	var union byte
	for i := range length {
		value := values[s[i]]
		union |= value
		id = id<<width | ID(value)
	}
	return id, union != notADigit
}

func invalidDigits(s string, wellFormed bool, problem string) error {
	if wellFormed {
		problem = tooLarge
	}
	return invalidText(s, problem)
}

func invalidText(s, problem string) error {
	return fmt.Errorf("%w: %s %s", ErrInvalidID, quote(s, 32), problem)
}

// quote quotes only the start of s, which may be huge. It also copies it, so that s does not escape
// and callers can convert bytes to a string on the stack.
func quote(s string, limit int) string {
	if len(s) > limit {
		s = s[:limit] + "..."
	}
	return strconv.Quote(s)
}
