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
	return pageBlocks(t, name, heading, language, 1)[0]
}

// pageBlocks returns the n blocks of code in a language that a page has under a heading.
func pageBlocks(t *testing.T, name, heading, language string, n int) (blocks []string) {
	page, err := os.ReadFile("../../docs/" + name)
	require.NoError(t, err)
	_, section, found := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), "\n## "+heading+"\n")
	require.True(t, found, heading)
	section, _, _ = strings.Cut(section, "\n## ")
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)\n *```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	require.Len(t, blocks, n, heading)
	return blocks
}
