package recipes

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// squeezed returns the files that match, joined, with each run of white space as one space.
func squeezed(t *testing.T, patterns ...string) string {
	var words []string
	for _, pattern := range patterns {
		paths, err := filepath.Glob("../../" + pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			words = append(words, strings.Fields(string(text))...)
		}
	}
	return strings.Join(words, " ")
}

func TestEveryGoBlockInTheDocsIsCodeThatIsTested(t *testing.T) {
	code := squeezed(t, "examples/*/*.go", "guid/*_test.go", "guid/*/*_test.go")
	blocks := regexp.MustCompile("```go (.*?) ```").FindAllStringSubmatch(squeezed(t, "README.md", "docs/*.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		found := strings.Contains(code, block[1])
		assert.True(t, found, "no source file contains: %s", block[1])
	}
}
