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
	base58Len    = 11                      // at most
	base58Top    = 430_804_206_899_405_824 // 58 to the 10th: the unit of the first of those
	hexDigits    = "0123456789abcdef"
	hexLen       = 16
	decimalLen   = 19 // at most
	binaryLen    = 8
	tooLarge     = "does not fit 63 bits"
	notADigit    = -1
)

var (
	hexValues    = digitValues(hexDigits, strings.ToUpper(hexDigits))
	base58Values = digitValues(base58Digits)
	base32Values = digitValues(base32Digits, strings.ToLower(base32Digits), "OI", "oi", "OL", "ol")
)

// digitValues maps each byte to its place in one of the alphabets, or to notADigit.
func digitValues(alphabets ...string) (values [256]int8) {
	for i := range values {
		values[i] = notADigit
	}
	for _, digits := range alphabets {
		for i := range len(digits) {
			values[digits[i]] = int8(i)
		}
	}
	return values
}

func putDigits(text []byte, id ID, digits string, width uint) {
	for i, rest := len(text)-1, uint64(id); i >= 0; i, rest = i-1, rest>>width {
		text[i] = digits[rest&(1<<width-1)]
	}
}

// FromBytes reads the 8 bytes that [ID.Bytes] writes. It returns [ErrInvalidID] for any other length,
// and for a negative number.
func FromBytes(b []byte) (ID, error) {
	if len(b) != binaryLen {
		return 0, fmt.Errorf("%w: %d bytes, not %d", ErrInvalidID, len(b), binaryLen)
	}
	id := ID(binary.BigEndian.Uint64(b))
	return max(id, 0), id.check()
}

// Each parser below has its own code for its digits, because one shared loop is 4 to 6 times slower.

// Parse reads an ID in decimal, as [ID.String] writes it. It returns [ErrInvalidID] if s has anything
// but digits, such as a sign or a space, or if the number does not fit 63 bits.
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

// fourDigits reads the first four digits of s. The result is negative if any of them is not a digit.
func fourDigits(s string, values *[256]int8, base ID) ID {
	a, b, c, d := ID(values[s[0]]), ID(values[s[1]]), ID(values[s[2]]), ID(values[s[3]])
	return (((a*base+b)*base+c)*base + d) | (a|b|c|d)>>8
}

// base58Places holds the value of each byte in each of the last ten places of a number. A byte that
// is not a digit gets a value above any sum of ten real digits, so one comparison detects it.
var base58Places = func() (places [base58Len - 1][256]uint64) {
	for i, unit := len(places)-1, uint64(1); i >= 0; i, unit = i-1, unit*58 {
		for c, digit := range base58Values {
			places[i][c] = uint64(digit) * unit
			if digit == notADigit {
				places[i][c] = base58Top
			}
		}
	}
	return places
}()

// ParseBase58 reads what [ID.Base58] writes. Upper and lower case are different digits. It returns
// [ErrInvalidID] for any other text.
func ParseBase58(s string) (ID, error) {
	if p := &base58Places; len(s) == base58Len { // as all are after a layout's first few years
		top, rest := uint64(base58Values[s[0]]), p[0][s[1]]+p[1][s[2]]+p[2][s[3]]+p[3][s[4]]+p[4][s[5]]+
			p[5][s[6]]+p[6][s[7]]+p[7][s[8]]+p[8][s[9]]+p[9][s[10]]
		if id := ID(top*base58Top + rest); top <= math.MaxInt64/base58Top && rest < base58Top && id >= 0 {
			return id, nil
		}
	}
	var id ID
	ok, fits := s != "", true
	for i := range len(s) {
		digit := ID(base58Values[s[i]])
		ok, fits = ok && digit >= 0, fits && id <= math.MaxInt64/58 && id*58+digit >= 0
		id = id*58 + digit
	}
	if !ok || !fits {
		return 0, invalidDigits(s, ok, "is not base58")
	}
	return id, nil
}

// ParseBase32 reads the 13 characters that [ID.Base32] writes, in upper or lower case. It reads I and
// L as 1, and O as 0, as Crockford's alphabet requires. It returns [ErrInvalidID] for any other text.
func ParseBase32(s string) (ID, error) {
	const problem = "is not 13 Crockford base32 characters"
	if len(s) != base32Len {
		return 0, invalidText(s, problem)
	}
	v := &base32Values
	a, b, c, d := ID(v[s[0]]), fourDigits(s[1:], v, 32), fourDigits(s[5:], v, 32), fourDigits(s[9:], v, 32)
	if ok := a|b|c|d >= 0; !ok || a > 7 {
		return 0, invalidDigits(s, ok, problem)
	}
	return a<<60 | b<<40 | c<<20 | d, nil
}

// ParseHex reads the 16 digits that [ID.Hex] writes, in upper or lower case. It returns [ErrInvalidID]
// for any other text.
func ParseHex(s string) (ID, error) {
	const problem = "is not 16 hexadecimal digits"
	if len(s) != hexLen {
		return 0, invalidText(s, problem)
	}
	v := &hexValues
	a, b, c, d := fourDigits(s, v, 16), fourDigits(s[4:], v, 16), fourDigits(s[8:], v, 16), fourDigits(s[12:], v, 16)
	if ok := a|b|c|d >= 0; !ok || a > 0x7fff {
		return 0, invalidDigits(s, ok, problem)
	}
	return a<<48 | b<<32 | c<<16 | d, nil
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
