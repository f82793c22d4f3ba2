package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/cli"
)

func openPostgres(address, name string, log *slog.Logger) (database, error) {
	u, err := parseWithHostList(address)
	if err != nil {
		return database{}, err
	}
	config, err := postgresConfig(*u)
	if err != nil {
		return database{}, err
	}
	db := stdlib.OpenDB(*config)
	path, given := config.RuntimeParams["search_path"]
	finder := &schemaFinder{db: db, path: path, name: name, log: log}
	return database{db, sqlstore.Postgres, labelOf(u), func(ctx context.Context) (string, error) {
		if _, err := db.ExecContext(ctx, "SELECT 1"); err != nil || !given { // Ping would hide what a pooler answers
			return "", judgeLogin(err, postgresRefused)
		}
		return finder.find(ctx)
	}}, nil
}

func postgresConfig(u url.URL) (*pgx.ConnConfig, error) {
	query := u.Query()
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
	user, password := takeLogin(&u, query)
	u.User, u.RawQuery = url.User(user), strings.ReplaceAll(query.Encode(), "+", "%20")
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		return nil, err
	}
	secure := config.TLSConfig
	for _, host := range config.Fallbacks { // a Unix socket has no TLS, whatever the other hosts have
		secure = cmp.Or(secure, host.TLSConfig)
	}
	verifies := secure != nil && (!secure.InsecureSkipVerify || secure.VerifyPeerCertificate != nil)
	if query.Has("sslrootcert") && !verifies {
		return nil, errors.New("sslrootcert would be ignored; give it a file, and add sslmode=verify-full or sslmode=verify-ca")
	}
	if verifies && secure.InsecureSkipVerify && secure.RootCAs == nil { // anyone can get a certificate from one of the system's authorities
		return nil, errors.New("sslmode=verify-ca needs sslrootcert, the name of a file; or use sslmode=verify-full")
	}
	config.Password = cmp.Or(password, config.Password)
	return config, checkSessionSettings(config.RuntimeParams, "sslmode, sslrootcert, sslcert and sslkey")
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

// PgBouncer has one code for all that it refuses, an outage included, so only its text can tell.
var pgBouncerRefusal = regexp.MustCompile(`authentication failed|login rejected|no such (database|user)|does not exist|SSL required|(startup|server) parameter`)

// postgresRefused goes by the class of an answer's SQLSTATE, which says whether the request or the server is at fault.
func postgresRefused(err error) bool {
	if _, garbled := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); garbled {
		return false // a server that cannot fork says so in an older protocol
	}
	answer, ok := errors.AsType[*pgconn.PgError](err)
	if !ok { // the driver's own objection, such as a server without TLS; but a standby may yet be promoted
		return !unanswered(err) && !isAny(err, pgconn.ErrConnClosed, pgconn.ErrReadOnlyConnection, pgconn.ErrStandbyConnection)
	}
	// Not supported; a bad value; a bad login; no such database; a bad name or no right; a setting that a session cannot change.
	blamesRequest := slices.ContainsFunc([]string{"0A", "22", "28", "3D", "42", "55P02"}, func(class string) bool { return strings.HasPrefix(answer.Code, class) })
	return blamesRequest || answer.Code == "08P01" && pgBouncerRefusal.MatchString(answer.Message)
}
