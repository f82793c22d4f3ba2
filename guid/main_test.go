package guid_test

import (
	"log/slog"
	"testing"
)

// TestMain keeps the line of each claim out of the tests' output.
func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}
