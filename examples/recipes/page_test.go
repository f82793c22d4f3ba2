package recipes

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// block returns the one block of code in a language that docs/recipes.md has under a heading.
func block(t *testing.T, heading, language string) string {
	return pageBlock(t, "recipes.md", heading, language)
}

func pageBlock(t *testing.T, name, heading, language string) string {
	page, err := os.ReadFile("../../docs/" + name)
	require.NoError(t, err)
	_, section, found := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), "\n## "+heading+"\n")
	require.True(t, found, heading)
	section, _, _ = strings.Cut(section, "\n## ")
	blocks := regexp.MustCompile("(?s)```"+language+"\n(.*?)\n```").FindAllStringSubmatch(section, -1)
	require.Len(t, blocks, 1, heading)
	return blocks[0][1]
}
