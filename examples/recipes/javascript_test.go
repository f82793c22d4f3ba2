package recipes

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/testserver"
)

// inJavaScript runs the page's code in node, and decodes the value of an expression into result.
// The expression sees input as JSON.parse reads it.
func inJavaScript(t *testing.T, input any, expression string, result any) {
	data, err := json.Marshal(input)
	require.NoError(t, err)
	node := exec.CommandContext(t.Context(), testserver.Find(t, "Node.js 26, from nodejs.org", "node"), "-", string(data))
	node.Stdin = strings.NewReader(block(t, "JavaScript", "js") +
		"\nconst input = JSON.parse(process.argv[2]); console.log(JSON.stringify(" + expression + "));")
	var stderr strings.Builder
	node.Stderr = &stderr
	out, err := node.Output()
	require.NoError(t, err, stderr.String())
	require.NoError(t, json.Unmarshal(out, result))
}

func TestJavaScriptDecodesAndSortsAsGoDoes(t *testing.T) {
	ids := []guid.ID{1<<63 - 1, 1541815603606036481, 1541815603606036480, 1e18, 1e18 - 1, 9064240476324302, 10, 9}
	var got struct {
		Parts  []guid.Parts
		Sorted []guid.ID
	}
	inJavaScript(t, ids, "{parts: input.map(decode), sorted: input.sort(compare)}", &got)
	require.Len(t, got.Parts, len(ids))
	for i, id := range ids {
		want, err := guid.Standard().Decode(id)
		require.NoError(t, err)
		assert.Equal(t, want, got.Parts[i])
	}
	assert.Equal(t, slices.Sorted(slices.Values(ids)), got.Sorted)
}

func TestJavaScriptRefusesWhatIsNoID(t *testing.T) {
	bad := []any{int64(1541815603606036481), nil, "", " 1", "1\n", "-1", "0x10", "9223372036854775808"}
	var got []string
	inJavaScript(t, bad, "input.map(text => { try { return String(decode(text)) } catch (e) { return e.name } })", &got)
	assert.Equal(t, slices.Repeat([]string{"TypeError"}, len(bad)), got)
}
