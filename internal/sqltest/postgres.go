package sqltest

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/internal/testserver"
)

// hba is who may connect, in a form that PostgreSQL and PgBouncer both read.
const hba = `host all postgres 127.0.0.1/32 trust
host all all 127.0.0.1/32 scram-sha-256`

// Postgres starts PostgreSQL with settings such as "synchronous_commit=off". Its Driver is "pgx" if
// that is registered, and otherwise "postgres".
func Postgres(tb testing.TB, settings ...string) *Server {
	tb.Helper()
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	slices.Reverse(debian) // the newest first
	postgres, err := filepath.EvalSymlinks(testserver.Find(tb, "apt-get install postgresql, or brew install postgresql",
		append([]string{"postgres"}, debian...)...))
	require.NoError(tb, err)
	driver := "postgres"
	if slices.Contains(sql.Drivers(), "pgx") {
		driver = "pgx"
	}
	s := newServer(tb, driver, "postgres")
	s.tool("", beside(postgres, "initdb"), "-D", "data", "--username=postgres", "--auth=trust",
		"--encoding=UTF8", "--no-locale", "--no-sync", "--wal-segsize=1")
	// One database fewer for each replica to copy.
	s.tool("ALTER DATABASE postgres RENAME TO test", postgres, "--single", "-F", "-D", "data", "template1")
	s.write("data/pg_hba.conf", hba, "host replication postgres 127.0.0.1/32 trust")
	s.startPostgres(postgres, settings)
	return s
}

func beside(program, name string) string { return filepath.Join(filepath.Dir(program), name) }

func (s *Server) startPostgres(postgres string, settings []string) {
	s.tb.Helper()
	s.settings, s.command = settings, []string{postgres, "-D", "data", "-p", s.port}
	for _, setting := range append([]string{
		"listen_addresses=127.0.0.1", "unix_socket_directories=", "shared_buffers=16MB",
		"dynamic_shared_memory_type=mmap", // in the data directory, so a kill leaves nothing in /dev/shm
		"wal_keep_size=64MB",              // for a replica that is still starting
		"wal_retrieve_retry_interval=50ms",
	}, settings...) {
		s.command = append(s.command, "-c", setting)
	}
	s.Run()
}

// freeSharedMemory removes the System V segment that a killed PostgreSQL leaves behind, of which a
// host has few. The seventh line of the PID file gives its key and ID.
func (s *Server) freeSharedMemory() {
	pidFile, _ := os.ReadFile(s.path("data/postmaster.pid"))
	if lines := strings.Split(string(pidFile), "\n"); len(lines) > 6 {
		if segment := strings.Fields(lines[6]); len(segment) == 2 {
			_ = exec.Command("ipcrm", "-m", segment[1]).Run()
		}
	}
}

// Replica starts an asynchronous streaming replica of a PostgreSQL primary, with the same settings,
// and waits until it has caught up.
func (s *Server) Replica() *Server {
	s.tb.Helper()
	r, postgres := newServer(s.tb, s.Driver, s.superuser), s.command[0]
	r.tool("", beside(postgres, "pg_basebackup"), "-D", "data", "-h", "127.0.0.1", "-p", s.port, "-U", s.superuser,
		"--write-recovery-conf", "--checkpoint=fast", "--wal-method=fetch", "--no-sync", "--no-manifest")
	r.startPostgres(postgres, s.settings)
	r.await("SELECT pg_last_wal_replay_lsn() >= '" + s.flushed() + "' FROM pg_stat_wal_receiver WHERE status = 'streaming'")
	return r
}

// flushed returns the end of a primary's log.
func (s *Server) flushed() (lsn string) {
	require.NoError(s.tb, s.DB.QueryRow("SELECT pg_current_wal_flush_lsn()::text").Scan(&lsn))
	return lsn
}

// Lag makes a replica stop receiving for good, so that the primary's later commits are lost to it.
// Pausing its replay would not do: promotion replays all that was received.
func (s *Server) Lag() {
	s.tb.Helper()
	if s.Driver == "mysql" {
		s.Exec("STOP SLAVE")
		return
	}
	s.Exec("ALTER SYSTEM SET primary_conninfo = ''")
	s.Exec("SELECT pg_reload_conf()")
	s.await("SELECT current_setting('primary_conninfo') = '' AND NOT EXISTS (SELECT FROM pg_stat_wal_receiver)")
}

// Promote makes a replica a primary, and waits until it takes writes. The old primary runs on.
func (s *Server) Promote() {
	s.tb.Helper()
	if s.Driver == "mysql" {
		s.Exec("STOP SLAVE")
		s.Exec("RESET SLAVE ALL")
		return
	}
	s.Exec("SELECT pg_promote(wait => false)") // its own wait is in steps of 100 ms
	s.await("SELECT NOT pg_is_in_recovery()")
}

// PgBouncer starts a pooler in transaction mode in front of pg. Its DB is set up for that mode; its
// DSN leaves the driver's defaults, whose prepared statements outlive a transaction.
func PgBouncer(tb testing.TB, pg *Server) *Server {
	tb.Helper()
	pgbouncer := testserver.Find(tb, "apt-get install pgbouncer, or brew install pgbouncer", "pgbouncer", "/usr/sbin/pgbouncer")
	s := newServer(tb, pg.Driver, pg.superuser)
	unprepared := map[string]string{"pgx": "&default_query_exec_mode=exec", "postgres": "&binary_parameters=yes"}
	s.DB = s.Open(s.Driver, s.DSN()+unprepared[s.Driver])
	s.write("hba.conf", hba)
	s.write("users.txt", `"postgres" ""`)
	s.write("pgbouncer.ini",
		"[databases]", "* = host=127.0.0.1 port="+pg.port+" auth_user=postgres",
		"[pgbouncer]", "listen_addr = 127.0.0.1", "listen_port = "+s.port, "unix_socket_dir =",
		"auth_type = hba", "auth_hba_file = hba.conf", "auth_file = users.txt",
		"pool_mode = transaction", "max_client_conn = 2000", "ignore_startup_parameters = extra_float_digits",
		"server_round_robin = 1", // a client that counts on keeping its session finds out
		"server_login_retry = 1", // in place of 15 s after a crash of pg
	)
	s.command = []string{pgbouncer, "pgbouncer.ini"}
	s.Run()
	return s
}
