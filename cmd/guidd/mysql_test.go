//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/internal/sqltest"
	"github.com/snowguid/snowguid/internal/testserver"
)

func TestSSLModeMeansWhatItDoesToMySQL(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "guidd") // TempDir is closed to the server's account
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	certify := func(name, more string) {
		cmd := exec.Command(testserver.Find(t, "apt-get install openssl", "openssl"), strings.Fields(
			"req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN="+name+" -keyout "+name+".key -out "+name+".pem "+more)...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, string(out))
		require.NoError(t, os.Chmod(filepath.Join(dir, name+".key"), 0o644))
	}
	const signed = "-CA ca.pem -CAkey ca.key -addext subjectAltName="
	certify("ca", "")
	certify("other", "")
	certify("server", signed+"IP:127.0.0.1")
	ca, other := "ssl-ca="+dir+"/ca.pem", "ssl-ca="+dir+"/other.pem"

	var s *sqltest.Server
	check := func(failures map[string]string) {
		for options, want := range failures {
			_, stderr, status := guidd("workers", "-store", "mysql://root@"+s.Addr+"/test?"+options)
			assert.Equal(t, want == "", status == 0, "%s: %s", options, stderr)
			assert.Regexp(t, want, stderr, options)
		}
	}
	s = sqltest.MySQL(t, "--ssl-cert="+dir+"/server.pem", "--ssl-key="+dir+"/server.key")
	s.Exec("SET GLOBAL require_secure_transport = ON")
	const stranger = "unknown authority"
	check(map[string]string{
		"": "", "ssl-mode=PREFERRED": "", "ssl-mode=required": "", "tls=skip-verify": "", "ssl-mode=DISABLED": "Error (1045|3159)",
		ca: "", "ssl-mode=VERIFY_CA&" + ca: "", "ssl-mode=VERIFY_IDENTITY&" + ca: "", "ssl-mode=REQUIRED&" + other: "",
		other: stranger, "ssl-mode=VERIFY_CA&" + other: stranger, "ssl-mode=VERIFY_IDENTITY&" + other: stranger, "ssl-mode=VERIFY_IDENTITY": "x509",
	})
	p := start(t, "-store", "mysql://root@"+s.Addr+"/test?ssl-mode=REQUIRED")
	assert.Len(t, p.ask(t, "POST /v1/ids").IDs, 1)
	p.kill()

	s.Kill()
	certify("server", signed+"DNS:db.example")
	s.Run()
	check(map[string]string{"ssl-mode=VERIFY_CA&" + ca: "", "ssl-mode=VERIFY_IDENTITY&" + ca: "certificate for 127.0.0.1"})

	s = sqltest.MySQL(t, "--tls-version=", "--loose-skip-ssl")
	const noTLS = "does not support TLS"
	check(map[string]string{"": "", "ssl-mode=DISABLED": "", "ssl-mode=REQUIRED": noTLS, ca: noTLS, "ssl-mode=REQUIRED&allowFallbackToPlaintext=true": noTLS})
}
