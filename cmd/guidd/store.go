package main

import (
	"cmp"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
	"github.com/snowguid/snowguid/guid/redisstore"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/cli"
	"github.com/snowguid/snowguid/internal/redisclient"
)

const connectTimeout = 5 * time.Second

// A location is where a store is.
type location struct {
	url  *string // nil for the user's own directory
	name string
}

func locationFlags(flags *flag.FlagSet) *location {
	l := new(location)
	if address, set := os.LookupEnv("GUIDD_STORE"); set { // even if empty: a missing secret must not give each host its own store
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

// open returns a store of the workers first to last. Unless create is set, it makes no file.
// Its connections last as long as the process.
func (l *location) open(first, last int64, create bool) (guid.ManagedStore, error) {
	if l.name == "" {
		return nil, cli.Usagef("-name is empty")
	}
	if l.url == nil {
		dir, err := cli.StoreDir("guidd-" + url.QueryEscape(l.name))
		if err != nil {
			return nil, fmt.Errorf("%w; give -store", err)
		}
		return filestore.New(dir, first, last)
	}
	scheme, rest := l.split()
	if scheme == "file" || scheme == "sqlite" {
		// Taken for a path, each of these would silently name another store than the one meant.
		if strings.Contains(rest, "?") || strings.HasPrefix(rest, "~") || strings.HasPrefix(rest, "//") {
			return nil, cli.Usagef("-store: %s: takes a plain path, with no ~, //host or ?options", scheme)
		}
		if _, err := os.Stat(rest); err != nil && !create {
			return nil, err
		}
	}
	s, err := l.connect(scheme, rest, first, last)
	if err != nil {
		return nil, cli.Usagef("-store: %w", err)
	}
	return s, nil
}

func (l *location) connect(scheme, rest string, first, last int64) (guid.ManagedStore, error) {
	switch scheme {
	case "file":
		return filestore.New(rest, first, last)
	case "redis", "rediss":
		client, err := redisclient.FromURL(rest)
		if err != nil {
			return nil, err
		}
		return redisstore.New(client, l.name, redisstore.WithWorkers(first, last))
	}
	kind, known := databases[scheme]
	if !known {
		return nil, errors.New("the URL must begin with file:, sqlite:, postgres://, mysql://, redis:// or rediss://")
	}
	db, err := kind.open(rest)
	if err != nil {
		return nil, err
	}
	return sqlstore.New(db, kind.dialect, l.name, sqlstore.WithWorkers(first, last))
}

var databases = map[string]struct {
	dialect sqlstore.Dialect
	open    func(string) (*sql.DB, error)
}{
	"postgres": {sqlstore.Postgres, openPostgres}, "postgresql": {sqlstore.Postgres, openPostgres},
	"mysql": {sqlstore.MySQL, openMySQL}, "sqlite": {sqlstore.SQLite, openSQLite},
}

// takeLogin returns the user and password of u or its query, and removes them from the query.
func takeLogin(u *url.URL, query url.Values) (user, password string) {
	password, _ = u.User.Password()
	user, password = cmp.Or(query.Get("user"), u.User.Username()), cmp.Or(query.Get("password"), password)
	query.Del("user")
	query.Del("password")
	return user, password
}

func openPostgres(address string) (*sql.DB, error) {
	u, err := cli.ParseURL(address)
	if err != nil {
		return nil, err
	}
	// The driver quotes the URL in its errors, so it is given one without the password.
	query := u.Query()
	user, password := takeLogin(u, query)
	query.Set("connect_timeout", cmp.Or(query.Get("connect_timeout"), fmt.Sprint(connectTimeout.Seconds())))
	query.Set("default_query_exec_mode", cmp.Or(query.Get("default_query_exec_mode"), "exec")) // which PgBouncer allows
	u.User, u.RawQuery = url.User(user), strings.ReplaceAll(query.Encode(), "+", "%20")
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		return nil, err
	}
	config.Password = cmp.Or(password, config.Password)
	return stdlib.OpenDB(*config), nil
}

func openMySQL(address string) (*sql.DB, error) {
	u, err := cli.ParseURL(address)
	if err != nil {
		return nil, err
	}
	query := u.Query()
	user, password := takeLogin(u, query)
	config, err := mysql.ParseDSN("tcp(" + u.Host + ")/?" + query.Encode())
	if err != nil {
		return nil, err
	}
	config.User, config.Passwd, config.DBName, config.Logger = user, password, strings.TrimPrefix(u.Path, "/"), new(mysql.NopLogger)
	config.Timeout, config.ReadTimeout = cmp.Or(config.Timeout, connectTimeout), cmp.Or(config.ReadTimeout, 2*connectTimeout)
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func openSQLite(path string) (*sql.DB, error) {
	if path == "" {
		return nil, errors.New("sqlite: needs the name of a file")
	}
	// As an absolute path in a URL, no name is special, not even :memory:.
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String())
}
