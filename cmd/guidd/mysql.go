package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/snowguid/snowguid/internal/cli"
)

func openMySQL(address string) (*sql.DB, string, error) {
	u, err := cli.ParseURL(address)
	if err != nil {
		return nil, "", err
	}
	query := u.Query()
	if query.Has("strict") { // the driver panics
		return nil, "", errors.New(`unknown option "strict"`)
	}
	user, password := takeLogin(u, query)
	mode, hasMode := takeOption(query, "ssl-mode")
	caFile, hasCA := takeOption(query, "ssl-ca")
	config, err := mysql.ParseDSN("tcp(" + u.Host + ")/?" + query.Encode())
	if err != nil {
		return nil, "", err
	}
	switch {
	case query.Has("tls") && (hasMode || hasCA):
		err = errors.New("give ssl-mode and ssl-ca, or the driver's tls, but not both")
	case slices.Contains(query["tls"], ""): // as from an unset variable; the driver takes it for "false"
		err = errors.New("tls is empty")
	case query.Has("tls"):
	case hasMode:
		err = setSSLMode(config, mode, caFile)
	case hasCA:
		err = setSSLMode(config, "VERIFY_CA", caFile)
	default:
		err = setSSLMode(config, "PREFERRED", "")
	}
	if err = cmp.Or(checkSessionSettings(config.Params, "ssl-mode and ssl-ca"), err); err != nil {
		return nil, "", err
	}
	config.User, config.Passwd, config.DBName, config.Logger = user, password, strings.TrimPrefix(u.Path, "/"), new(mysql.NopLogger)
	config.Timeout, config.ReadTimeout = cmp.Or(config.Timeout, connectTimeout), cmp.Or(config.ReadTimeout, 2*connectTimeout)
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, "", err
	}
	return sql.OpenDB(connector), labelOf(u), nil
}

// setSSLMode follows MySQL's own client, except that VERIFY_IDENTITY can use the system's authorities.
func setSSLMode(config *mysql.Config, mode, caFile string) error {
	var roots *x509.CertPool
	if caFile != "" {
		text, err := os.ReadFile(caFile)
		if err != nil {
			return fmt.Errorf("ssl-ca: %w", err)
		}
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(text) {
			return fmt.Errorf("ssl-ca: %s holds no PEM certificate", caFile)
		}
	}
	mode = strings.ToUpper(mode)
	config.AllowFallbackToPlaintext = mode == "PREFERRED"
	switch mode {
	case "DISABLED":
	case "PREFERRED", "REQUIRED":
		config.TLS = &tls.Config{InsecureSkipVerify: true}
	case "VERIFY_CA":
		if roots == nil { // anyone can get a certificate from one of the system's authorities
			return errors.New("ssl-mode VERIFY_CA needs ssl-ca, the name of a file")
		}
		config.TLS = &tls.Config{InsecureSkipVerify: true, VerifyConnection: signedBy(roots)}
	case "VERIFY_IDENTITY":
		config.TLS = &tls.Config{RootCAs: roots} // the driver adds the host's name
	default:
		return fmt.Errorf("ssl-mode %.40q is not DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY", mode)
	}
	return nil
}

// signedBy checks a server's certificate, whatever host it names.
func signedBy(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}

// mysqlRefusesURL matches a refused login, a database that is missing or not named, an unknown
// or malformed setting, and a server without the TLS that was asked for.
func mysqlRefusesURL(err error) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains([]uint16{1044, 1045, 1046, 1049, 1064, 1115, 1193, 1231, 3118, 4151}, refusal.Number) ||
		errors.Is(err, mysql.ErrNoTLS)
}
