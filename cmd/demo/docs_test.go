package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCommandsInTheDocsPrintWhatTheyShow(t *testing.T) {
	session := regexp.MustCompile("\\$ (?:go run ./cmd/)?demo (.*)\n([^`$]*)")
	for _, name := range []string{"demo.md", "operating.md"} {
		page, err := os.ReadFile("../../docs/" + name)
		require.NoError(t, err)
		matches := session.FindAllStringSubmatch(strings.ReplaceAll(string(page), "\r\n", "\n"), -1)
		require.NotEmpty(t, matches, name)
		for _, match := range matches {
			assert.Equal(t, match[2], ok(t, "", strings.Fields(match[1])...), match[1])
		}
	}
}
