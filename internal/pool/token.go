package pool

import (
	"crypto/rand"
	"strconv"
	"strings"
)

// A token is a number, the letter n, and random text. The number puts a worker's writes in order:
// a claim's is the server's time, and each renewal adds one. So a holder can tell a record that a
// restore has brought back, which it replaces, from a successor's or a copy's, which it must not.

// TokenAfter returns a new token, whose number is at least least and above those of earlier.
func TokenAfter(least int64, earlier ...string) string {
	for _, token := range earlier {
		if order, ok := TokenOrder(token); ok {
			least = max(least, order+1)
		}
	}
	return strconv.FormatInt(least, 10) + "n" + rand.Text()
}

// TokenOrder returns a token's number, if it has one.
func TokenOrder(token string) (order int64, ok bool) {
	digits, _, found := strings.Cut(token, "n")
	order, err := strconv.ParseInt(digits, 10, 64)
	return order, found && err == nil
}
