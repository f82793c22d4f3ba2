package guid

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	base32Digits = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	base32Len    = 13
	hexDigits    = "0123456789abcdef"
	hexLen       = 16
	decimalLen   = 19 // at most
	tooLarge     = "does not fit 63 bits"
	notADigit    = 0xff
)

var base32Values, hexValues = digitValues(base32Digits), digitValues(hexDigits)

// digitValues maps each byte to its value as one of digits, in either case, or to notADigit.
func digitValues(digits string) (values [256]byte) {
	lower, upper := strings.ToLower(digits), strings.ToUpper(digits)
	for i := range values {
		values[i] = notADigit
	}
	for i := range len(digits) {
		values[lower[i]], values[upper[i]] = byte(i), byte(i)
	}
	return values
}

func putDigits(text []byte, id ID, digits string, width uint) {
	for i, rest := len(text)-1, uint64(id); i >= 0; i, rest = i-1, rest>>width {
		text[i] = digits[rest&(1<<width-1)]
	}
}

// Parse reads the form that [ID.String] writes: digits only. Other input is [ErrInvalidID].
func Parse(s string) (ID, error) {
	n, err := strconv.ParseUint(s, 10, 63)
	switch {
	case err == nil:
		return ID(n), nil
	case errors.Is(err, strconv.ErrRange):
		return 0, invalidText(s, tooLarge)
	case strings.HasPrefix(s, "-"):
		return 0, invalidText(s, "is negative")
	}
	return 0, invalidText(s, "is not a decimal integer")
}

// ParseBase32 reads the form that [ID.Base32] writes, in either case. Other input, including the
// letters I, L, O and U, is [ErrInvalidID].
func ParseBase32(s string) (ID, error) {
	n, ok := readDigits(s, base32Len, &base32Values, 5)
	if !ok || s[0] > '7' {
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

// invalidText quotes only the start of s, which may be huge. Quote also copies it, so that s does
// not escape and callers can convert bytes to a string on the stack.
func invalidText(s, problem string) error {
	const quoted = 32
	if len(s) > quoted {
		s = s[:quoted] + "..."
	}
	return fmt.Errorf("%w: %s %s", ErrInvalidID, strconv.Quote(s), problem)
}
