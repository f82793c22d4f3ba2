package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/cli"
)

const connectTimeout = 5 * time.Second

// A location is where the flags say that a store is.
type location struct {
	url  *string // nil for the user's own directory
	name string
	log  *slog.Logger
}

// An opener logs in to the server, if there is one, and returns a store whose connections last as long
// as the process. Its error is a [refusal] if the URL is at fault. One goroutine calls it at a time.
type opener func(context.Context) (guid.ManagedStore, error)

// A target is a location that has been checked as far as it can be without a server.
type target struct {
	label string // for the log: no password
	open  opener
}

func locationFlags(flags *flag.FlagSet) *location {
	l := &location{log: slog.Default()}
	if address, set := os.LookupEnv(storeVariable); set { // even if empty: a missing secret must not give each host its own store
		l.url = &address
	}
	flags.Func("store", "the store's `URL` (default $GUIDD_STORE, or else snowguid/ in your configuration directory)",
		func(address string) error { l.url = &address; return nil })
	flags.StringVar(&l.name, "name", "messages", "the store's `NAME` there; file:DIR is one store, and ignores it")
	return l
}

// split returns the URL's scheme, and the URL or, where it names a file, the path.
func (l *location) split() (scheme, rest string) {
	if l.url == nil {
		return "", ""
	}
	scheme, rest, _ = strings.Cut(strings.TrimSpace(*l.url), ":")
	if scheme = strings.ToLower(scheme); scheme == "file" || scheme == "sqlite" {
		if strings.HasPrefix(rest, "///") {
			rest = rest[2:]
		}
		return scheme, rest
	}
	return scheme, scheme + ":" + rest
}

// resolve returns the store of the workers first to last. Unless create is set, that makes no file.
func (l *location) resolve(first, last int64, create bool) (t target, err error) {
	if err := checkEnvironment(); err != nil {
		return t, err
	}
	scheme, rest := l.split()
	switch {
	case l.name == "":
		return t, cli.Usagef("-name is empty")
	case l.url == nil:
		scheme = "file"
		if rest, err = cli.StoreDir("guidd-" + url.QueryEscape(l.name)); err != nil {
			return t, fmt.Errorf("%w; give -store", err)
		}
	case strings.TrimSpace(*l.url) == "":
		return t, cli.Usagef("no store is given: set %s or -store to a URL that all processes share", storeVariable)
	case scheme == "file" || scheme == "sqlite":
		// Taken for a path, each of these would silently name another store than the one meant.
		if strings.Contains(rest, "?") || strings.HasPrefix(rest, "~") || strings.HasPrefix(rest, "//") {
			return t, cli.Usagef("-store: %s: takes a plain path, with no ~, //host or ?options", scheme)
		}
		if _, err := os.Stat(rest); err != nil && !create {
			return t, err
		}
	}
	if t, err = l.target(scheme, rest, first, last); err != nil {
		return t, cli.Usagef("-store: %w", err)
	}
	return t, nil
}

func (l *location) target(scheme, rest string, first, last int64) (target, error) {
	var db database
	var err error
	switch scheme {
	case "file":
		store, err := filestore.New(rest, first, last)
		return target{"file:" + rest, always(store)}, err
	case "redis", "rediss":
		return redisTarget(rest, l.name, first, last)
	case "postgres", "postgresql":
		db, err = openPostgres(rest, l.name, l.log)
	case "mysql":
		db, err = openMySQL(rest)
	case "sqlite":
		db, err = openSQLite(rest)
	default:
		err = errors.New("the URL must begin with file:, sqlite:, postgres://, mysql://, redis:// or rediss://")
	}
	if err != nil {
		return target{}, err
	}
	return db.target(l.name, sqlstore.WithWorkers(first, last))
}

func always(store guid.ManagedStore) opener {
	return func(context.Context) (guid.ManagedStore, error) { return store, nil }
}

// A database is an SQL database that has not been connected to yet.
type database struct {
	db      *sql.DB
	dialect sqlstore.Dialect
	label   string
	// login tries the URL, and returns the schema that it chooses for the store, or "" if it chooses none.
	login func(context.Context) (schema string, err error)
}

// target's opener logs in each time, and returns the store in the schema that this login chooses.
// A grant or a migration that arrives while guidd waits can change that choice, until the store has been seen.
func (d database) target(name string, workers sqlstore.Option) (target, error) {
	store, err := sqlstore.New(d.db, d.dialect, name, workers) // checks the name before any connection is made
	var chosen string
	return target{d.label, func(ctx context.Context) (guid.ManagedStore, error) {
		schema, err := d.login(ctx)
		if err != nil || schema == chosen {
			return store, err
		}
		options := []sqlstore.Option{workers}
		if schema != "" {
			options = append(options, sqlstore.WithSchema(schema))
		}
		moved, err := sqlstore.New(d.db, d.dialect, name, options...)
		if err == nil {
			store, chosen = moved, schema
		}
		return store, err
	}}, err
}

// hostAndPort returns the address to dial for a URL with one host.
func hostAndPort(u *url.URL, defaultPort string) (string, error) {
	port := cmp.Or(u.Port(), defaultPort)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return "", errors.New("the port is not a number from 1 to 65535") // it is not quoted, since it may be a password with no host after it
	}
	if u.Hostname() == "" {
		return "", cli.ErrURL
	}
	return net.JoinHostPort(u.Hostname(), port), nil
}

// labelOf returns the parts of a URL that say which store it is. Any other may be a secret.
func labelOf(u *url.URL) string {
	query := u.Query()
	maps.DeleteFunc(query, func(key string, _ []string) bool {
		return !slices.Contains([]string{"host", "port", "addr", "master_name", "db", "dbname", "search_path"}, key)
	})
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawQuery: query.Encode()}).String()
}

// takeOption returns the last value of a key, as the drivers would, and removes the key.
func takeOption(query url.Values, key string) (value string, given bool) {
	values := query[key]
	if len(values) == 0 {
		return "", false
	}
	query.Del(key)
	return values[len(values)-1], true
}

// takeLogin returns the user and password of u or its query, and removes them from the query.
func takeLogin(u *url.URL, query url.Values) (user, password string) {
	user, _ = takeOption(query, "user")
	password, _ = takeOption(query, "password")
	inURL, _ := u.User.Password()
	return cmp.Or(user, u.User.Username()), cmp.Or(password, inURL)
}
