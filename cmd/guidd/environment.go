package main

import (
	"os"
	"regexp"
	"strings"

	"github.com/snowguid/snowguid/internal/cli"
)

const storeVariable, tokenVariable = "GUIDD_STORE", "GUIDD_TOKEN"

// serviceLink matches the entries that Kubernetes adds for a Service named guidd or guidd-something.
// Their GUIDD_PORT is a URL, so a user's GUIDD_PORT=8080 is not taken for one.
var serviceLink = regexp.MustCompile(`^\w+_(SERVICE_(HOST|PORT(_\w+)?)=|PORT=(tcp|udp|sctp)://|PORT_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?=)`)

// checkEnvironment refuses a misspelt setting, which would leave guidd on a private store, or with no token.
func checkEnvironment() error {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(strings.ToUpper(name), "GUIDD_") && name != storeVariable && name != tokenVariable && !serviceLink.MatchString(entry) {
			return cli.Usagef("unknown setting %q; there are %s and %s, and the rest are flags", name, storeVariable, tokenVariable)
		}
	}
	return nil
}

// bearerToken returns the token that requests need, or "" if they need none.
func bearerToken() (string, error) {
	token, set := os.LookupEnv(tokenVariable)
	if token = strings.TrimSpace(token); set && token == "" {
		return "", cli.Usagef("%s is set, but empty", tokenVariable)
	}
	return token, nil
}
