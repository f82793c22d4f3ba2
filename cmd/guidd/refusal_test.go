//go:build unix

package main

import (
	"context"
	"crypto/x509"
	"database/sql"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/redistest"
	"github.com/snowguid/snowguid/internal/sqltest"
)

// firstAttempt returns the error of serve's first attempt to get a worker, which must fail, and whether serve would then exit.
func firstAttempt(t *testing.T, address string) (exits bool, err error) {
	t.Helper()
	store, err := (&location{&address, "messages", slog.Default()}).resolve(0, 7, true)
	if err != nil {
		return true, err
	}
	g, err := newSupervisor(store.open, guid.Standard(), clock.New(), slog.New(slog.DiscardHandler)).acquire(t.Context())
	if err == nil {
		require.NoError(t, g.Close())
	}
	require.Error(t, err, address)
	assert.NotContains(t, err.Error(), "hunter2")
	return waitingIsNoUse(err), err
}

// assertExits allows a few attempts, because a server that refuses may reset the connection before its answer is read.
func assertExits(t *testing.T, address, cause string) {
	t.Helper()
	exits, err := firstAttempt(t, address)
	for tries := 1; !exits && tries < 10 && unanswered(err); tries++ {
		exits, err = firstAttempt(t, address)
	}
	assert.Regexp(t, cause, err.Error(), address)
	assert.True(t, exits, "%s would be tried for ever: %v", address, err)
}

func assertWaits(t *testing.T, address, cause string) {
	t.Helper()
	exits, err := firstAttempt(t, address)
	assert.Regexp(t, cause, err.Error(), address)
	assert.False(t, exits, "%s would end guidd: %v", address, err)
}

func TestPostgresRefusalsAndStatesThatPass(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	pg.Exec("CREATE USER ids PASSWORD 'hunter2'")
	pg.Exec("CREATE USER crowded PASSWORD 'hunter2' CONNECTION LIMIT 0")
	pg.Exec("CREATE DATABASE private")
	pg.Exec("REVOKE CONNECT ON DATABASE private FROM PUBLIC")
	pooler, standby := sqltest.PgBouncer(t, pg), pg.Replica()
	direct, pooled := "postgres://postgres@"+pg.Addr, "postgres://postgres@"+pooler.Addr
	for address, cause := range map[string]string{
		direct + "/test?sslmode=require": "refused TLS", pooled + "/test?sslmode=require": "refused TLS",
		direct + "/tset": "does not exist", pooled + "/tset": "does not exist",
		direct + "/test?schema=public": "unrecognized configuration", pooled + "/test?schema=public": "unsupported startup parameter",
		direct + "/test?statement_timeout=x": "invalid value", pooled + "/test?TimeZone=x": "parameter",
		direct + "/test?max_connections=5": "cannot be changed", direct + "/test?options=-x": "invalid command-line argument",
		direct + "/test?search_path=a,,b":           "invalid value",
		"postgres://ids:wrong@" + pg.Addr + "/test": "authentication failed", "postgres://ids:wrong@" + pooler.Addr + "/test": "authentication failed",
		"postgres://nobody:x@" + pooler.Addr + "/test":                        "no such user|authentication failed",
		"postgres://ids:hunter2@" + pg.Addr + "/private":                      "permission denied",
		"postgres://ids:hunter2@" + pg.Addr + "/test?channel_binding=require": "channel.binding",
	} {
		assertExits(t, address, cause)
	}

	assertWaits(t, "postgres://crowded:hunter2@"+pg.Addr+"/test", "too many connections")
	assertWaits(t, "postgres://ids:hunter2@"+pg.Addr+"/test", "permission denied") // after the login
	assertWaits(t, direct+"/test?search_path=missing", "names no schema")
	assertWaits(t, "postgres://postgres@"+standby.Addr+"/test", "read-only")
	assertWaits(t, "postgres://postgres@"+standby.Addr+"/test?target_session_attrs=primary", "standby mode")
	assertWaits(t, "postgres://postgres@"+standby.Addr+","+standby.Addr+"/test", "read only")
	pg.Kill()
	assertWaits(t, "postgres://postgres@"+pg.Addr+","+standby.Addr+"/test?sslmode=require", "(?s)connection refused.*refused TLS")
}

func TestStartingPostgresIsWaitedFor(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	// A smart shutdown waits for this session, and meanwhile answers a login as a server that is starting does.
	session, err := pg.DB.Conn(t.Context())
	require.NoError(t, err)
	defer func() { _ = session.Close() }()
	_, err = session.ExecContext(t.Context(), "COPY (SELECT) TO PROGRAM 'kill -TERM $(head -1 postmaster.pid)'")
	require.NoError(t, err)
	require.Eventually(t, func() bool { return pg.Open(pg.Driver, pg.DSN()).Ping() != nil }, time.Minute, 20*time.Millisecond)
	assertWaits(t, "postgres://postgres@"+pg.Addr+"/test", "57P03")
}

func TestMySQLRefusalsAndStatesThatPass(t *testing.T) {
	t.Parallel()
	my := sqltest.MySQL(t)
	for _, user := range []string{"expired", "locked", "crowded", "reader"} {
		my.Exec("CREATE USER " + user + " IDENTIFIED BY 'hunter2'")
		my.Exec("GRANT SELECT ON test.* TO " + user)
	}
	my.Exec("ALTER USER expired PASSWORD EXPIRE")
	my.Exec("ALTER USER locked ACCOUNT LOCK")
	my.Exec("ALTER USER crowded WITH MAX_USER_CONNECTIONS 1")
	as := func(user string) string { return "mysql://" + user + ":hunter2@" + my.Addr + "/test" }
	root := "mysql://root@" + my.Addr
	for address, cause := range map[string]string{
		root: "names no database", root + "/tset": "Unknown database", root + "/test?pool=5": "Unknown system variable",
		root + "/test?charset=x": "Unknown character set", root + "/test?sql_mode=x": "can't be set",
		root + "/test?collation=x": "(?i)unknown collation", root + "/test?charset=utf8mb4&collation=x": "(?i)unknown collation",
		root + "/test?port=1": "read only variable", root + "/test?time_zone=%27x%27": "time zone",
		as("expired"): "Error (1820|1862)", as("locked"): "locked", as("root"): "Access denied",
	} {
		assertExits(t, address, cause)
	}
	my.Exec("SET GLOBAL disconnect_on_expired_password = ON")
	assertExits(t, as("expired"), "Error 1862")

	assertWaits(t, as("reader"), "command denied") // after the login
	require.NoError(t, my.Open(my.Driver, my.DSNFor(my.Addr, "crowded", "hunter2")).Ping())
	assertWaits(t, as("crowded"), "max_user_connections")
	my.Exec("SET GLOBAL max_connections = 10")
	for range 10 {
		_ = my.Open(my.Driver, my.DSNFor(my.Addr, "reader", "hunter2")).Ping() // the last ones are turned away
	}
	assertWaits(t, as("reader"), "Too many connections")
}

func TestRedisRefusalsAndStatesThatPass(t *testing.T) {
	t.Parallel()
	primary, replica, down := redistest.Start(t, ""), redistest.Start(t, "replica-serve-stale-data no"), redistest.Start(t, "")
	replica.Follow(primary)
	sentinel := redistest.StartSentinel(t, primary.Port)
	sentinel.Do("acl setuser ids on >right +@all &*")
	down.Kill()
	main := sentinel.Addr + "?master_name=" + redistest.Primary
	for address, cause := range map[string]string{
		primary.Addr + "/99": "DB index", primary.Addr + "?addr=" + primary.Addr: "cluster support disabled", "ids:hunter2@" + primary.Addr: "WRONGPASS",
		sentinel.Addr: `needs \?master_name`, sentinel.Addr + "?master_name=mian": `does not know master_name "mian"`,
		primary.Addr + "?master_name=main": "unknown command", "ids:hunter2@" + main: "WRONGPASS", main + "&username=ids&password=hunter2": "WRONGPASS",
	} {
		assertExits(t, "redis://"+address, cause)
	}

	assertWaits(t, "redis://"+sentinel.Addr+"?master_name=mian&max_retries=-1&addr="+down.Addr, "connection refused") // the other may know it
	assertWaits(t, "redis://"+replica.Addr, "READONLY")
	primary.Do("config set maxclients 1")
	assertWaits(t, "redis://"+primary.Addr, "max number of clients|reset|broken pipe|EOF") // the server closes as it answers
	sentinel.Kill()
	primary.Kill()
	replica.Await("info replication", "master_link_status:down")
	assertWaits(t, "redis://"+replica.Addr, "MASTERDOWN")
}

// answering returns the address of a server that passes each connection to f, and then closes it.
func answering(t *testing.T, f func(*net.TCPConn)) string {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			f(conn)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

// This is a load balancer whose server is down.
func TestConnectionThatIsClosedAtOnceIsWaitedOut(t *testing.T) {
	t.Parallel()
	address := answering(t, func(*net.TCPConn) {})
	for _, form := range []string{"postgres://%s/db", "postgres://%s/db?sslmode=require", "mysql://%s/db", "redis://%s?max_retries=-1"} {
		assertWaits(t, fmt.Sprintf(form, address), ".")
	}
}

func TestMySQLThatDiesAfterItsGreetingIsWaitedFor(t *testing.T) {
	t.Parallel()
	conn, err := net.Dial("tcp", sqltest.MySQL(t).Addr)
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	greeting := make([]byte, 1024)
	n, err := conn.Read(greeting)
	require.NoError(t, err)
	address := answering(t, func(conn *net.TCPConn) {
		_ = conn.SetLinger(0) // so that Close resets it
		_, _ = conn.Write(greeting[:n])
	})
	for range 50 { // the reset may meet the dial, the write or the next read
		assertWaits(t, "mysql://"+address+"/db", ".")
	}
}

func TestPostgresThatCannotForkIsWaitedFor(t *testing.T) {
	t.Parallel()
	address := answering(t, func(conn *net.TCPConn) {
		_, _ = conn.Read(make([]byte, 1024))
		_, _ = io.WriteString(conn, "Ecould not fork new process for connection: Cannot allocate memory\n\x00")
	})
	assertWaits(t, "postgres://"+address+"/db", "invalid body length")
}

type redisAnswer string

func (a redisAnswer) Error() string { return string(a) }
func (redisAnswer) RedisError()     {}

// The servers that these tests run cannot be made to give these errors on demand.
func TestErrorsOfOtherServersAndOfTheNetwork(t *testing.T) {
	for _, err := range []error{
		&net.DNSError{Err: "no such host", IsNotFound: true}, context.DeadlineExceeded, context.Canceled, io.ErrUnexpectedEOF, sql.ErrConnDone,
		x509.CertificateInvalidError{Reason: x509.Expired},
	} {
		for _, refused := range []func(error) bool{postgresRefused, mysqlRefused, redisRefused} {
			assert.False(t, waitingIsNoUse(judgeLogin(fmt.Errorf("wrapped: %w", err), refused)), "%T", err)
		}
	}
	for _, answer := range []redisAnswer{"ERR max number of clients reached", "LOADING Redis is loading the dataset in memory"} {
		assert.False(t, redisRefused(answer), answer)
	}
	for answer, want := range map[string]bool{
		"3159 HY000 connections using insecure transport are prohibited": true,
		"1047 08S01 Galera has not prepared the node":                    false,
		"3032 HY000 the server is in offline mode":                       false,
		"2003 HY000 MySQL Router cannot reach the server":                false,
		"9001 HY000 ProxySQL cannot reach the hostgroup":                 false,
	} {
		var err mysql.MySQLError
		_, scanErr := fmt.Sscan(answer, &err.Number)
		require.NoError(t, scanErr)
		copy(err.SQLState[:], strings.Fields(answer)[1])
		assert.Equal(t, want, mysqlRefused(&err), answer)
	}
}
