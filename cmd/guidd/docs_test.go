package main

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/guidtest"
	"github.com/snowguid/snowguid/internal/testserver"
)

// block returns the page's code block in a language, the one that starts with prefix.
func block(t *testing.T, language, prefix string) string {
	page, err := os.ReadFile("../../docs/guidd.md")
	require.NoError(t, err)
	m := regexp.MustCompile("(?s)```" + language + "\n(" + prefix + ".*?)```").FindSubmatch(page)
	require.NotNil(t, m)
	return string(m[1])
}

// runFile writes text to a file of that name, and gives that to a program as its last argument.
func runFile(t *testing.T, dir, name, text string, command ...string) string {
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	cmd := exec.CommandContext(t.Context(), command[0], append(command[1:], name)...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
	return string(out)
}

func TestClientsInTheDocsKeepEveryDigit(t *testing.T) {
	for _, c := range []struct{ language, program, runner, file, before, after string }{
		{"bash", "curl", "bash", "client.sh", "", ""},
		{"js", "node", "node", "client.mjs", "", "console.log(ids.join())"},
		{"java", "javac", "java", "Client.java", "import java.io.*; import java.net.*; import java.net.http.*; import java.util.regex.*;\n" +
			"class Client { public static void main(String[] args) throws Exception {\n", "System.out.println(java.util.Arrays.toString(ids)); }}"},
	} {
		t.Run(c.language, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(c.program); err != nil && c.language == "java" {
				t.Skip("no JDK, which CI does not install")
			}
			testserver.Find(t, "install it", c.program)
			server := httptest.NewServer(newAPI(guidtest.New(t), ""))
			defer server.Close()
			code := block(t, c.language, "")
			require.Contains(t, code, "http://127.0.0.1:7410")
			out := runFile(t, t.TempDir(), c.file, c.before+strings.ReplaceAll(code, "http://127.0.0.1:7410", server.URL)+c.after, c.runner)
			const first = guid.ID(1138126255816704000)
			assert.Equal(t, []string{first.String(), (first + 1).String(), (first + 2).String()}, regexp.MustCompile(`\d{19}`).FindAllString(out, -1))
		})
	}
}

func TestPromtoolAcceptsTheMetricsAndTheAlertsFire(t *testing.T) {
	promtool := testserver.Find(t, "apt-get install prometheus", "promtool")
	a := newAPI(guidtest.New(t), "")
	ask(t, a, "POST /v1/ids")
	page := ask(t, a, "GET /metrics").text
	check := exec.CommandContext(t.Context(), promtool, "check", "metrics")
	check.Stdin = strings.NewReader(page)
	out, err := check.CombinedOutput()
	require.NoError(t, err, string(out))

	dir, rules := t.TempDir(), block(t, "yaml", "groups:")
	assert.Contains(t, runFile(t, dir, "alerts.yml", rules, promtool, "check", "rules"), "3 rules found")
	cases, err := os.ReadFile("testdata/alerts_test.yml")
	require.NoError(t, err)
	runFile(t, dir, "test.yml", string(cases), promtool, "test", "rules")
	for _, name := range regexp.MustCompile(`guidd_\w+`).FindAllString(rules, -1) {
		assert.Contains(t, page, "# TYPE "+name+" ")
	}
}
