package sqltest

import (
	"slices"
	"strings"

	"github.com/snowguid/snowguid/internal/testserver"
)

// client runs one of the server's client programs on database "test".
func (s *Server) client(input, postgres, mariadb string, flags ...string) string {
	s.tb.Helper()
	return s.tool(input, slices.Concat(s.clientCommand(postgres, mariadb), flags)...)
}

func (s *Server) clientCommand(postgres, mariadb string) []string {
	if s.Driver == "mysql" {
		program := testserver.Find(s.tb, "apt-get install mariadb-client, or brew install mariadb", mariadb)
		return []string{program, "--no-defaults", "-h", "127.0.0.1", "-P", s.port, "-u", s.superuser, "test"}
	}
	return []string{beside(s.command[0], postgres), "-h", "127.0.0.1", "-p", s.port, "-U", s.superuser, "-d", "test"}
}

// Dump returns a backup, by pg_dump or mariadb-dump.
func (s *Server) Dump() string {
	s.tb.Helper()
	if s.Driver == "mysql" {
		return s.client("", "", "mariadb-dump", "--single-transaction")
	}
	return s.client("", "pg_dump", "", "--format=custom", "--no-publications", "--no-subscriptions")
}

// Restore replaces the tables that are in a dump, one statement at a time. Any error fails the test.
func (s *Server) Restore(dump string) {
	s.tb.Helper()
	if s.Driver == "mysql" {
		s.client(dump, "", "mariadb")
	} else {
		s.client(dump, "pg_restore", "", "--clean", "--if-exists")
	}
}

// RestoreSection is one step of PostgreSQL's Restore: "pre-data", "data" or "post-data", which adds the keys.
func (s *Server) RestoreSection(dump, section string) {
	s.tb.Helper()
	flags := []string{"--section=" + section}
	if section == "pre-data" {
		flags = append(flags, "--clean", "--if-exists")
	}
	s.client(dump, "pg_restore", "", flags...)
}

// FinishRestore is what PostgreSQL's Restore does once it has dropped the tables. It goes on after
// errors, as pg_restore does, and returns their text.
func (s *Server) FinishRestore(dump string) string {
	cmd := s.cmd(s.clientCommand("pg_restore", "")...)
	cmd.Stdin = strings.NewReader(dump)
	out, _ := cmd.CombinedOutput()
	return string(out)
}

// Follow makes a MariaDB an asynchronous replica of primary, which needs --log-bin and another --server-id.
func (s *Server) Follow(primary *Server) {
	s.tb.Helper()
	s.Exec("CHANGE MASTER TO master_host = '127.0.0.1', master_port = " + primary.port + ", master_user = 'root', master_use_gtid = no")
	s.Restore(primary.client("", "", "mariadb-dump", "--single-transaction", "--master-data"))
	s.Exec("START SLAVE")
	s.await("SELECT variable_value = 'ON' FROM information_schema.global_status WHERE variable_name = 'slave_running'")
}

// Subscribe makes a PostgreSQL a logical replica of all the tables of publisher, which needs
// wal_level=logical. It returns a function that waits until all so far has been applied, which a key
// conflict would prevent, and then ends the subscription.
func (s *Server) Subscribe(publisher *Server) (finish func()) {
	s.tb.Helper()
	publisher.Exec("CREATE PUBLICATION everything FOR ALL TABLES")
	schema := publisher.Dump()
	s.RestoreSection(schema, "pre-data")
	s.RestoreSection(schema, "post-data")
	s.Exec("CREATE SUBSCRIPTION everything CONNECTION 'host=127.0.0.1 port=" + publisher.port + " user=postgres dbname=test' PUBLICATION everything")
	s.await("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")
	return func() {
		s.tb.Helper()
		publisher.await("SELECT confirmed_flush_lsn >= '" + publisher.flushed() + "' FROM pg_replication_slots")
		s.Exec("DROP SUBSCRIPTION everything")
		publisher.Exec("DROP PUBLICATION everything")
	}
}
