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
	address := strings.TrimSpace(*l.url)
	scheme, rest, _ = strings.Cut(address, ":")
	if scheme = strings.ToLower(scheme); scheme == "file" || scheme == "sqlite" {
		return scheme, strings.TrimPrefix(rest, "//")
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
		lasting, err := os.UserConfigDir()
		if err != nil {
			return nil, fmt.Errorf("%w; give -store", err)
		}
		return filestore.New(filepath.Join(lasting, "snowguid", "guidd-"+url.QueryEscape(l.name)), first, last)
	}
	scheme, rest := l.split()
	if (scheme == "file" || scheme == "sqlite") && !create {
		if _, err := os.Stat(rest); err != nil {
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

func openPostgres(address string) (*sql.DB, error) {
	u, err := cli.ParseURL(address)
	if err != nil {
		return nil, err
	}
	// The driver quotes the URL in its errors, so it is given one without the password.
	query := u.Query()
	password, given := u.User.Password()
	if query.Has("password") {
		password, given = query.Get("password"), true
	}
	query.Del("password")
	query.Set("connect_timeout", cmp.Or(query.Get("connect_timeout"), fmt.Sprint(connectTimeout.Seconds())))
	query.Set("default_query_exec_mode", cmp.Or(query.Get("default_query_exec_mode"), "exec")) // which PgBouncer allows
	if u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20"); u.User != nil {
		u.User = url.User(u.User.Username())
	}
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		return nil, err
	}
	if given {
		config.Password = password
	}
	return stdlib.OpenDB(*config), nil
}

func openMySQL(address string) (*sql.DB, error) {
	u, err := cli.ParseURL(address)
	if err != nil {
		return nil, err
	}
	config, err := mysql.ParseDSN("tcp(" + u.Host + ")/?" + u.Query().Encode())
	if err != nil {
		return nil, err
	}
	config.User, config.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	config.Passwd, _ = u.User.Password()
	config.Timeout, config.Logger = cmp.Or(config.Timeout, connectTimeout), new(mysql.NopLogger)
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
	// As an absolute path in a URL, no name is special: not :memory:, nor one with a question mark.
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String())
}
