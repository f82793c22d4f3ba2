package sqlstore

import (
	"errors"
	"regexp"
	"strings"
)

var (
	errBadAddress = errors.New("the connection string is malformed; check its form, and percent-encode or quote the password")

	// quotesAddress matches the errors that show some of a malformed connection string, any part of
	// which may be the password.
	quotesAddress = regexp.MustCompile(strings.Join([]string{
		"^cannot parse `",                       // pgx
		`^parse "|in connection (info )?string`, // lib/pq
		`unknown network`,                       // MySQL, with no @ after the password
		`(database=|lookup )\S*@`,               // a URL that was split inside its password
		`parameter.*://`,                        // a URL with a wrong scheme, which the server got as a setting
	}, "|"))

	// pgx also quotes a sound string, if it cannot use a file that the string names.
	fileFault = regexp.MustCompile("`: (failed to (configure TLS|read service) [^`]*)$")
)

// withoutPassword returns a failure to connect, or a stand-in if that could show the password.
func withoutPassword(err error) error {
	if cause := fileFault.FindStringSubmatch(err.Error()); cause != nil {
		return errors.New(cause[1])
	}
	if quotesAddress.MatchString(err.Error()) {
		return errBadAddress
	}
	return err
}
