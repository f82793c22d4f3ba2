package sqltest

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/snowguid/snowguid/internal/testserver"
)

// MySQL starts MariaDB, or the mysqld that SNOWGUID_MYSQLD names, with flags such as "--read-only".
func MySQL(tb testing.TB, flags ...string) *Server {
	tb.Helper()
	const help = "apt-get install mariadb-server, or brew install mariadb"
	programs := []string{"mariadbd", "/usr/sbin/mariadbd"}
	if named := os.Getenv("SNOWGUID_MYSQLD"); named != "" {
		programs = []string{named}
	}
	mysqld := testserver.Find(tb, help, programs...)
	s := newServer(tb, "mysql", "root")
	// Servers that share a tmpdir delete each other's temporary tables as they start.
	common := []string{"--no-defaults", "--datadir=" + s.path("data"), "--tmpdir=" + s.dir, "--innodb-buffer-pool-size=16M"}
	s.write("init.sql", "CREATE DATABASE test;")
	if strings.Contains(s.tool("", mysqld, "--version"), "MariaDB") {
		install := testserver.Find(tb, help, beside(mysqld, "mariadb-install-db"), "mariadb-install-db")
		common = append(common, "--innodb-log-file-size=8M")
		// Its own test database comes with anonymous users, who would let anyone in.
		s.tool("", slices.Concat([]string{install}, common, []string{"--skip-test-db", "--extra-file=" + s.path("init.sql"),
			"--auth-root-authentication-method=normal", "--skip-name-resolve", "--debug-no-sync"})...)
	} else {
		common = append(common, "--innodb-redo-log-capacity=8M", "--mysqlx=OFF", "--performance-schema=OFF")
		s.tool("", slices.Concat([]string{mysqld}, common, []string{"--initialize-insecure", "--init-file=" + s.path("init.sql")})...)
	}
	s.command = slices.Concat([]string{mysqld}, common,
		[]string{"--bind-address=127.0.0.1", "--port=" + s.port, "--socket=" + s.path("socket")}, flags)
	s.Run()
	return s
}
