// Package cli is what the demo and guidd have in common as commands.
package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// A UsageError is a mistake in the command line.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }
func (e UsageError) Unwrap() error { return e.Err }

// Usagef returns a UsageError.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// A Program is a command's name, its help text, and its standard error.
type Program struct {
	Name, Usage string
	Err         io.Writer
}

// Parse returns the arguments that are not flags, which may stand anywhere among them.
// It prints the help if they ask for it.
func (p Program) Parse(flags *flag.FlagSet, args []string) (rest []string, err error) {
	flags.SetOutput(io.Discard)
	for err = flags.Parse(args); err == nil && flags.NArg() > 0; err = flags.Parse(flags.Args()[1:]) {
		rest = append(rest, flags.Arg(0))
	}
	if errors.Is(err, flag.ErrHelp) {
		_, _ = fmt.Fprintf(p.Err, "%s\nFlags of %s:\n", p.Usage, flags.Name())
		flags.SetOutput(p.Err)
		flags.PrintDefaults()
	}
	if err != nil {
		return nil, UsageError{err}
	}
	return rest, nil
}

// StoreDir returns where a command's default file store of that name is. It is not in the cache,
// which people delete.
func StoreDir(name string) (string, error) {
	lasting, err := os.UserConfigDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(lasting, "snowguid", name), nil
}

// ErrURL means that a server's URL is malformed.
var ErrURL = errors.New("needs a URL with a host, and only options that its driver knows; percent-encode the password")

// ParseURL parses a server's URL. Its error quotes nothing: in a URL that is malformed, any part may
// be the password. It needs one host, because a driver's default would be another server on each host.
func ParseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@") || strings.Contains(u.User.Username(), ":") ||
		strings.Contains(u.Host, ",") {
		return nil, ErrURL
	}
	if query, err := url.ParseQuery(u.RawQuery); err != nil || u.Hostname() == "" && query.Get("host") == "" && u.Scheme != "unix" {
		return nil, ErrURL
	}
	if strings.Contains(u.EscapedPath(), "=") { // it would be logged as the database's name, and ignored as an option
		return nil, errors.New(`a URL's options go after a "?"`)
	}
	return u, nil
}

// credentials matches, in a quotation, a password before its @ or in a query, and a URL that was cut short.
var credentials = regexp.MustCompile(`(://).*(?:@|\.\.\.)|("[^\s":]*:)[^/\s].*@|(?i)(password=)[^&"]*`)

// Note writes a line to standard error. Messages may quote an argument, which may be a URL with
// a password in it.
func (p Program) Note(message string) {
	_, _ = fmt.Fprintf(p.Err, "%s: %s\n", p.Name, credentials.ReplaceAllString(message, "$1$2$3***"))
}

// Exit reports a command's error, and returns its exit status: 0, 1, or 2 for bad usage.
func (p Program) Exit(err error) int {
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return 0
	}
	p.Note(err.Error())
	if errors.As(err, new(UsageError)) {
		p.Note("run " + p.Name + " -h for help")
		return 2
	}
	return 1
}
