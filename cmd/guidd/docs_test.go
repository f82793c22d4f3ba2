//go:build unix

package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/internal/testserver"
)

const manual = "../../docs/guidd.md"

// findAll returns what a pattern captures in a file, which must be something.
func findAll(t *testing.T, file, pattern string) (found []string) {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	for _, m := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
		found = append(found, string(m[1]))
	}
	require.NotEmpty(t, found, pattern)
	return found
}

// pipe runs a command, which must succeed, on some input.
func pipe(t *testing.T, input string, command ...string) string {
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
	return string(out)
}

func TestCurlInTheManualGetsIDs(t *testing.T) {
	t.Parallel()
	testserver.Find(t, "apt-get install curl", "curl")
	command := findAll(t, manual, `\n(curl .*)`)[0]
	require.Contains(t, command, "http://127.0.0.1:7410")
	assert.Regexp(t, `^{"ids":\[("\d{19}",?){3}\]}`, pipe(t, strings.ReplaceAll(command, "http://127.0.0.1:7410", start(t).url), "sh"))
}

func TestManualListsEveryCodeThatAClientCanSee(t *testing.T) {
	documented := findAll(t, manual, "\n\\| `([a-z_]+)` \\| \\d{3} ")
	assert.ElementsMatch(t, findAll(t, "errors.go", `code\{"(\w+)"`), append(documented, hungUp.name))
}

func TestManifestsArgumentsSettingsAndProbesWork(t *testing.T) {
	t.Parallel()
	const manifest = "deploy/kubernetes.yaml"
	args := strings.Split(strings.ReplaceAll(findAll(t, manifest, `args: \[serve, (.*)\]`)[0], `"`, ""), ", ")
	secrets := map[string]string{"store": "sqlite:" + t.TempDir() + "/ids.db", "token": "secret"}
	for key, value := range secrets {
		args = append(args, findAll(t, manifest, `name: (\w+), valueFrom.* key: `+key)[0]+"="+value)
	}
	for _, service := range []string{"GUIDD", "GUIDD_METRICS"} { // what Kubernetes adds for each Service
		for link := range strings.FieldsSeq("SERVICE_HOST=127.0.0.1 SERVICE_PORT=7410 SERVICE_PORT_HTTP=7410 PORT=tcp://127.0.0.1:7410 " +
			"PORT_7410_TCP=tcp://127.0.0.1:7410 PORT_7410_TCP_PROTO=tcp PORT_7410_TCP_PORT=7410 PORT_7410_TCP_ADDR=127.0.0.1") {
			args = append(args, service+"_"+link)
		}
	}
	p := start(t, append(args, "-listen", "127.0.0.1:0")...)
	for _, path := range findAll(t, manifest, `path: (/\w+)`) {
		assert.Equal(t, 200, p.ask(t, "GET "+path).status)
	}
	assert.Equal(t, "unauthorized", p.ask(t, "POST /v1/ids").Code)
}

func TestPromtoolAcceptsTheMetricsAndTheAlertsFire(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	promtool := testserver.Find(t, "apt-get install prometheus", "promtool")
	page := start(t).ask(t, "GET /metrics").text
	pipe(t, page, promtool, "check", "metrics")
	pipe(t, "", promtool, "test", "rules", "testdata/alerts_test.yml")
	for _, name := range append(findAll(t, "deploy/alerts.yml", `(guidd_\w+)`), findAll(t, manual, "`(guidd_\\w+)`")...) {
		assert.Contains(t, page, "# TYPE "+name+" ")
	}
}
