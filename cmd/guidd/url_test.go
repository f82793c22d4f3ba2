package main

import (
	"log/slog"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestURLIsCheckedBeforeConnecting(t *testing.T) {
	for address, want := range map[string]string{
		"redis://": "with a host", "mysql://u:p@/db": "with a host", "postgres:///db": "with a host", "postgres://:5432/db": "with a host",
		"postgres://a,/db": "with a host", "postgres:a": "with a host", "mysql://a,b/db": "with a host", "redis://a,b": "with a host",
		"redis://a/x": "options", "redis://a/1?addr=b:1": "options", "redis://a?master_name=m&x=1": "options",
		"redis://a?master_name=": "master_name", "redis://a?master_name=m&route_randomly=true": "replicas",
		"mysql://a/db?sslmode=require": `TLS option "sslmode"`, "mysql://a/db?useSSL=true": `TLS option "useSSL"`,
		"mysql://a/db?ssl=%7B%7D": `TLS option "ssl"`, "mysql://a/db?ssl-mode=REQUIRED&ssl-cert=x": "both ssl-cert and ssl-key",
		"mysql://a/db?verifyServerCertificate=true": "TLS option", "mysql://a/db?TLS=true": "TLS option", "mysql://a/db?tls=x": "unknown config",
		"mysql://a/db?ssl-mode=on": `"ON" is not`, "mysql://a/db?ssl-mode=": `"" is not`, "mysql://a/db?ssl-mode=VERIFY_CA": "needs ssl-ca",
		"mysql://a/db?ssl-ca=": "ssl-ca is empty", "mysql://a/db?ssl-ca=missing.pem": "ssl-ca: open missing.pem", "mysql://a/db?ssl-ca=go.mod": "no PEM",
		"mysql://a/db?ssl-mode=REQUIRED&tls=false": "not both", "mysql://a/db?strict=true": "unknown option", "mysql://a/db?tls=": "is empty",
		"mysql://a/db&ssl-mode=REQUIRED": "after a \"?\"", "postgres://a/db;password=hunter2": "after a \"?\"",
		"postgres://a/db?ssl-mode=REQUIRED": `TLS option "ssl-mode"`, "postgres://a/db?useSSL=true": "TLS option",
		"mysql:///db?host=a": "with a host", "mysql://a:65536/db": "the port is not", "redis://a:0": "the port is not",
		"redis://a?tls_server_name=a": "need rediss://", "rediss://a?tls_key=x": "both tls_cert and tls_key", "rediss://a?tls_ca=": "tls_ca is empty",
		"rediss://a?tls_cert=go.mod&tls_key=go.mod": "PEM data", "rediss://a?tls_cafile=x": "options",
	} {
		_, err := (&location{&address, "x", slog.Default()}).resolve(0, 0, true) // which connects to nothing
		assert.ErrorContains(t, err, want, address)
	}
}

func TestProvidersURLsAreAcceptedAndLoggedWithNoSecret(t *testing.T) {
	for address, want := range map[string]string{
		"postgres://u:hunter2@a:5433,b/db?sslmode=require&channel_binding=require": "postgres://a:5433,b/db",
		"postgresql://[::1]:1,[::2]:2/db?password=hunter2&search_path=ids":         "postgresql://[::1]:1,[::2]:2/db?search_path=ids",
		"mysql://u:hunter2@a:25060/db?ssl-mode=REQUIRED":                           "mysql://a:25060/db",
		"rediss://hunter2@a:6380/0":                                                "rediss://a:6380/0",
		"redis://:hunter2@a:26379?master_name=m&password=hunter2":                  "redis://a:26379?master_name=m",
	} {
		got, err := (&location{&address, "x", slog.Default()}).resolve(0, 0, true)
		require.NoError(t, err, address)
		assert.Equal(t, want, got.label)
	}
}

func TestHostIsGivenItsDefaultPort(t *testing.T) {
	for host, want := range map[string]string{"[::1]": "[::1]", "[::1]:": "[::1]", "[fe80::1%25en0]": "[fe80::1%en0]", "db": "db", "db:": "db"} {
		parse := func(scheme, rest string) *url.URL {
			u, err := url.Parse(scheme + "://" + host + rest)
			require.NoError(t, err)
			return u
		}
		my, err := mysqlConfig(parse("mysql", "/db"))
		require.NoError(t, err, host)
		assert.Equal(t, want+":3306", my.Addr)

		pg, err := postgresConfig(*parse("postgres", "/db"))
		require.NoError(t, err, host)
		assert.Equal(t, want, strings.TrimSuffix(net.JoinHostPort(pg.Host, ""), ":"))

		plain, err := parseRedis(*parse("redis", ""))
		require.NoError(t, err, host)
		sentinels, err := parseRedis(*parse("redis", "?master_name=m"))
		require.NoError(t, err, host)
		for _, got := range []string{plain.single.Addr, plain.cluster.Addrs[0], sentinels.sentinel.SentinelAddrs[0]} {
			assert.Equal(t, want+":6379", got)
		}
	}
}
