//go:build unix

package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/internal/redistest"
	"github.com/snowguid/snowguid/internal/sqltest"
	"github.com/snowguid/snowguid/internal/testserver"
)

// A certificates is a directory with NAME.pem and NAME.key for each certificate.
type certificates struct {
	t   *testing.T
	dir string
}

// newCertificates makes two authorities, ca and other, and certificates from ca for a server on 127.0.0.1 and a client.
func newCertificates(t *testing.T) certificates {
	skipIfShort(t)
	dir, err := os.MkdirTemp("", "guidd") // TempDir is closed to a server's account
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	c := certificates{t, dir}
	c.create("ca", "")
	c.create("other", "")
	c.sign("server", "IP:127.0.0.1")
	c.sign("client", "DNS:client.example")
	return c
}

func (c certificates) create(name, options string) {
	cmd := exec.Command(testserver.Find(c.t, "apt-get install openssl", "openssl"), strings.Fields(
		"req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN="+name+" -keyout "+name+".key -out "+name+".pem "+options)...)
	cmd.Dir = c.dir
	out, err := cmd.CombinedOutput()
	require.NoError(c.t, err, string(out))
	require.NoError(c.t, os.Chmod(filepath.Join(c.dir, name+".key"), 0o644))
}

func (c certificates) sign(name, host string) {
	c.create(name, "-CA ca.pem -CAkey ca.key -addext subjectAltName="+host)
}

// expand puts the directory in the place of each $.
func (c certificates) expand(text string) string { return strings.ReplaceAll(text, "$", c.dir+"/") }

// check adds each of the options to a URL. The store must then open, or else refuse the login with the cause given.
func (c certificates) check(address string, causes map[string]string) {
	for options, cause := range causes {
		if store := address + c.expand(options); cause != "" {
			assertExits(c.t, store, cause)
		} else {
			_, stderr, status := guidd("workers", "-store", store)
			assert.Zero(c.t, status, "%s: %s", options, stderr)
		}
	}
}

const stranger = "unknown authority"

func TestMySQLOverTLS(t *testing.T) {
	t.Parallel()
	c := newCertificates(t)
	const ca, other, client = "ssl-ca=$ca.pem", "ssl-ca=$other.pem", "ssl-cert=$client.pem&ssl-key=$client.key"
	s := sqltest.MySQL(t, strings.Fields(c.expand("--ssl-cert=$server.pem --ssl-key=$server.key --ssl-ca=$ca.pem"))...)
	s.Exec("CREATE USER ids REQUIRE X509")
	s.Exec("GRANT ALL ON test.* TO ids")
	s.Exec("SET GLOBAL require_secure_transport = ON")
	root := "mysql://root@" + s.Addr + "/test?"
	c.check(root, map[string]string{
		"": "", "ssl-mode=PREFERRED": "", "ssl-mode=required": "", "tls=skip-verify": "", "ssl-mode=DISABLED": "Error (1045|3159)",
		ca: "", "ssl-mode=REQUIRED&" + ca: "", "ssl-mode=VERIFY_CA&" + ca: "", "ssl-mode=VERIFY_IDENTITY&" + ca: "",
		other: stranger, "ssl-mode=REQUIRED&" + other: stranger, "ssl-mode=VERIFY_CA&" + other: stranger, "ssl-mode=VERIFY_IDENTITY&" + other: stranger,
		"ssl-mode=VERIFY_IDENTITY": "x509", "ssl-mode=PREFERRED&" + ca: "would ignore ssl-ca", "ssl-mode=DISABLED&" + ca: "would ignore ssl-ca",
	})
	c.check("mysql://ids@"+s.Addr+"/test?", map[string]string{client: "", ca + "&" + client: "", ca: "Access denied"})
	p := start(t, "-store", "mysql://ids@"+s.Addr+"/test?"+c.expand(ca+"&"+client))
	assert.Len(t, p.ask(t, "POST /v1/ids").IDs, 1)
	p.kill()

	s.Kill()
	c.sign("server", "DNS:db.example")
	s.Run()
	c.check(root, map[string]string{ca: "", "ssl-mode=VERIFY_CA&" + ca: "", "ssl-mode=VERIFY_IDENTITY&" + ca: "certificate for 127.0.0.1"})

	s = sqltest.MySQL(t, "--tls-version=", "--loose-skip-ssl")
	const noTLS = "does not support TLS"
	c.check("mysql://root@"+s.Addr+"/test?", map[string]string{
		"": "", "ssl-mode=DISABLED": "", "ssl-mode=REQUIRED": noTLS, ca: noTLS, client: noTLS, "ssl-mode=REQUIRED&allowFallbackToPlaintext=true": noTLS,
	})
}

func TestPostgresOverTLS(t *testing.T) {
	t.Parallel()
	c, s := newCertificates(t), sqltest.Postgres(t)
	// The server takes only a key that is its own, and closed to others.
	s.Exec(c.expand("COPY (SELECT) TO PROGRAM 'install -m 600 $server.key server.key && cp $server.pem server.crt'"))
	s.Exec("ALTER SYSTEM SET ssl = on")
	s.Kill()
	s.Run()
	const ca, other, ignored = "sslrootcert=$ca.pem", "sslrootcert=$other.pem", "sslrootcert would be ignored"
	c.check("postgres://postgres@"+s.Addr+"/test?", map[string]string{
		"sslmode=require": "", "sslmode=require&" + ca: "", "sslmode=verify-ca&" + ca: "", "sslmode=verify-full&" + ca: "",
		"sslmode=require&" + other: stranger, "sslmode=verify-ca&" + other: stranger, "sslmode=verify-full&" + other: stranger,
		other: ignored, "sslmode=prefer&" + other: ignored, "sslmode=disable&" + other: ignored, "sslmode=require&sslrootcert=": ignored,
		"sslmode=verify-ca&sslrootcert=": "needs sslrootcert",
	})
	// The first host is a directory with no socket in it, so the second is used.
	c.check("postgres://postgres@"+s.Addr+"/test?host="+t.TempDir()+",127.0.0.1&", map[string]string{
		"sslmode=verify-ca&" + ca: "", "sslmode=verify-ca": "needs sslrootcert",
	})
}

// startTLSRedis starts a server that also listens with TLS on host, and wants a client's certificate there.
func (c certificates) startTLSRedis(host, certificate, config string, args ...string) (s *redistest.Server, address string) {
	port := testserver.FreePort(c.t)
	config += fmt.Sprintf("\ntls-port %s\ntls-cert-file $%[2]s.pem\ntls-key-file $%[2]s.key\ntls-ca-cert-file $ca.pem\ntls-replication yes", port, certificate)
	if host != "127.0.0.1" {
		config += "\nbind 127.0.0.1 " + host
	}
	return redistest.Start(c.t, c.expand(config), args...), net.JoinHostPort(host, port)
}

const redisCA, redisClient = "tls_ca=$ca.pem", "&tls_cert=$client.pem&tls_key=$client.key"

func TestRedisOverTLS(t *testing.T) {
	t.Parallel()
	c := newCertificates(t)
	_, single := c.startTLSRedis("127.0.0.1", "server", "")
	node, cluster := c.startTLSRedis("127.0.0.1", "server",
		"cluster-enabled yes\ntls-cluster yes\ncluster-announce-ip 127.0.0.1\ncluster-port "+testserver.FreePort(t))
	require.NoError(t, node.Client.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	node.Await("cluster info", "cluster_state:ok")
	for _, address := range []string{single + "?", cluster + "?", cluster + "?addr=" + cluster + "&"} {
		c.check("rediss://"+address, map[string]string{
			redisCA + redisClient: "", "skip_verify=true" + redisClient: "", "tls_ca=$other.pem" + redisClient: stranger, redisClient[1:]: "x509",
			redisCA: "certificate required", redisCA + redisClient + "&tls_server_name=db.example": "wanted to match db.example",
			redisCA + "&skip_verify=true": "would ignore tls_ca",
		})
	}
}

func TestEachServerBehindSentinelsIsCheckedAgainstItsOwnAddress(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs more than one loopback address")
	}
	c := newCertificates(t)
	c.sign("first", "IP:127.0.0.2,DNS:redis.example")
	c.sign("second", "IP:127.0.0.3")
	c.sign("named", "IP:127.0.0.2,DNS:redis.example")
	_, primary := c.startTLSRedis("127.0.0.1", "server", "")
	_, misnamed := c.startTLSRedis("127.0.0.1", "named", "")
	monitor := strings.ReplaceAll("sentinel monitor main "+primary+" 1\nsentinel monitor misnamed "+misnamed+" 1", ":", " ")
	firstSentinel, first := c.startTLSRedis("127.0.0.2", "first", monitor, "--sentinel")
	_, second := c.startTLSRedis("127.0.0.3", "second", monitor, "--sentinel")
	const files = "&" + redisCA + redisClient
	c.check("rediss://"+first+"?master_name=", map[string]string{
		"main" + files: "", "main&tls_ca=$other.pem" + redisClient: stranger, "main&" + redisCA: "certificate required",
		"misnamed" + files: "not 127.0.0.1", "misnamed&tls_server_name=redis.example" + files: "",
	})

	firstSentinel.Kill()
	p := start(t, "-store", "rediss://"+first+"?master_name=main&addr="+second+c.expand(files))
	assert.Len(t, p.ask(t, "POST /v1/ids").IDs, 1)
}
