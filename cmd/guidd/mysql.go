package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/cli"
)

var errNoDatabase = errors.New("the URL names no database; write mysql://HOST/DATABASE")

func openMySQL(address string) (database, error) {
	u, err := cli.ParseURL(address)
	if err != nil {
		return database{}, err
	}
	config, err := mysqlConfig(u)
	if err != nil {
		return database{}, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return database{}, err
	}
	db := sql.OpenDB(connector)
	return database{db, sqlstore.MySQL, labelOf(u), func(ctx context.Context) (string, error) {
		var selected sql.NullString // a proxy may select one that the URL does not name
		err := db.QueryRowContext(ctx, "SELECT DATABASE()").Scan(&selected)
		if err == nil && !selected.Valid && config.DBName == "" {
			return "", refusal{errNoDatabase}
		}
		return config.DBName, judgeLogin(err, mysqlRefused)
	}}, nil
}

func mysqlConfig(u *url.URL) (*mysql.Config, error) {
	address, err := hostAndPort(u, "3306")
	if err != nil {
		return nil, err
	}
	query := u.Query()
	if query.Has("strict") { // the driver panics
		return nil, errors.New(`unknown option "strict"`)
	}
	user, password := takeLogin(u, query)
	files, err := takeTLSFiles(query, "ssl-ca", "ssl-cert", "ssl-key")
	if err != nil {
		return nil, err
	}
	mode, hasMode := takeOption(query, "ssl-mode")
	hasFiles := files.RootCAs != nil || files.Certificates != nil
	config, err := mysql.ParseDSN("tcp(" + address + ")/?" + query.Encode())
	if err != nil {
		return nil, err
	}
	switch {
	case query.Has("tls") && (hasMode || hasFiles):
		err = errors.New("give the ssl- options, or the driver's tls, but not both")
	case slices.Contains(query["tls"], ""): // as from an unset variable; the driver takes it for "false"
		err = errors.New("tls is empty")
	case query.Has("tls"):
	case hasMode:
		err = setSSLMode(config, strings.ToUpper(mode), files)
	case hasFiles:
		err = setSSLMode(config, "REQUIRED", files)
	default:
		err = setSSLMode(config, "PREFERRED", files)
	}
	config.User, config.Passwd, config.DBName, config.Logger = user, password, strings.TrimPrefix(u.Path, "/"), new(mysql.NopLogger)
	config.Timeout, config.ReadTimeout = cmp.Or(config.Timeout, connectTimeout), cmp.Or(config.ReadTimeout, 2*connectTimeout)
	return config, cmp.Or(checkSessionSettings(config.Params, "ssl-mode, ssl-ca, ssl-cert and ssl-key"), err)
}

// setSSLMode follows MySQL's own client, with two exceptions: an authority that is given is never
// ignored, and VERIFY_IDENTITY can use the system's authorities.
func setSSLMode(config *mysql.Config, mode string, files *tls.Config) error {
	hasCA := files.RootCAs != nil
	switch mode {
	case "DISABLED", "PREFERRED":
		if hasCA {
			return fmt.Errorf("ssl-mode %s would ignore ssl-ca; use VERIFY_CA or VERIFY_IDENTITY", mode)
		}
	case "VERIFY_CA":
		if !hasCA { // anyone can get a certificate from one of the system's authorities
			return errors.New("ssl-mode VERIFY_CA needs ssl-ca, the name of a file")
		}
	case "REQUIRED", "VERIFY_IDENTITY":
	default:
		return fmt.Errorf("ssl-mode %.40q is not DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY", mode)
	}
	config.AllowFallbackToPlaintext = mode == "PREFERRED"
	if mode != "DISABLED" {
		config.TLS = files
	}
	if mode != "VERIFY_IDENTITY" { // for which the driver adds the host's name, and crypto/tls checks it
		files.InsecureSkipVerify = true
		if hasCA {
			files.VerifyConnection = signedBy(files.RootCAs)
		}
	}
	return nil
}

// mysqlRefused takes any answer to a login for a refusal, unless it describes a state that passes.
// It cannot go by the SQLSTATE alone, because most refusals share the general one, HY000.
func mysqlRefused(err error) bool {
	answer, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok { // the driver's own objection, such as an unknown collation or a server without TLS
		unsent := err.Error() == "bad connection" // it broke after the greeting; the driver does not export this error
		return !unanswered(err) && !unsent && !isAny(err, mysql.ErrInvalidConn, mysql.ErrMalformPkt, mysql.ErrPktSync)
	}
	switch string(answer.SQLState[:2]) {
	case "\x00\x00", "08", "40", "70": // sent before the server had seen the login; a connection's fault; a conflict; killed
		return false
	}
	switch answer.Number {
	case 1037, 1041, 1135, 1203, 1205, 1226: // short of memory, threads or connections, or waiting for a lock
		return false
	case 1105, 1815, 3032, 3169, 4031: // an internal error, offline mode, or a session that was ended
		return false
	}
	fromProxy := answer.Number/1000 == 2 || answer.Number >= 9000 // the numbers of a client, and of ProxySQL
	return !fromProxy
}
