package main

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/snowguid/snowguid/internal/cli"
)

func openPostgres(address string) (*sql.DB, string, error) {
	u, err := parseWithHostList(address)
	if err != nil {
		return nil, "", err
	}
	label, query := labelOf(u), u.Query()
	defaults := map[string]string{
		"connect_timeout":         fmt.Sprint(connectTimeout.Seconds()),
		"default_query_exec_mode": "exec", // which PgBouncer allows
	}
	if strings.Contains(u.Host+query.Get("host"), ",") {
		// Pass over standbys, and over silent hosts within the 10 s that a renewal has.
		defaults["target_session_attrs"], defaults["connect_timeout"] = "read-write", "2"
	}
	for key, value := range defaults {
		query.Set(key, cmp.Or(query.Get(key), value))
	}
	// The driver quotes the URL in its errors, so it is given one without the password.
	user, password := takeLogin(u, query)
	u.User, u.RawQuery = url.User(user), strings.ReplaceAll(query.Encode(), "+", "%20")
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		return nil, "", err
	}
	if err := checkSessionSettings(config.RuntimeParams, "sslmode and sslrootcert"); err != nil {
		return nil, "", err
	}
	config.Password = cmp.Or(password, config.Password)
	return stdlib.OpenDB(*config), label, nil
}

var aroundHosts = regexp.MustCompile(`(?s)^(\w+://(?:[^/?#]*@)?)([^/?#]*)(.*)$`)

// parseWithHostList parses the URL once for each host, because net/url refuses lists such as a:5433,b.
func parseWithHostList(address string) (u *url.URL, err error) {
	parts := aroundHosts.FindStringSubmatch(address)
	if parts == nil {
		return nil, cli.ErrURL
	}
	var hosts []string
	for host := range strings.SplitSeq(parts[2], ",") {
		if u, err = cli.ParseURL(parts[1] + host + parts[3]); err != nil {
			return nil, err
		}
		hosts = append(hosts, u.Host)
	}
	u.Host = strings.Join(hosts, ",")
	return u, nil
}

// PgBouncer has one code for all that it refuses, an outage included.
var pgBouncerRefusal = regexp.MustCompile(`authentication failed|unsupported startup parameter`)

// postgresRefusesURL matches a wrong user or password, an unknown database, and a bad setting.
func postgresRefusesURL(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (slices.Contains([]string{"28000", "28P01", "3D000", "42704", "22023"}, refusal.Code) ||
		refusal.Code == "08P01" && pgBouncerRefusal.MatchString(refusal.Message))
}
