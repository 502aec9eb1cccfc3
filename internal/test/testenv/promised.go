package testenv

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Promised compares what the product offers, a line for each thing, with the list
// of that name in internal/test/compat/promised. Nothing may leave the list, and what
// is new must join it.
func Promised(t testing.TB, name string, offered []string) {
	t.Helper()
	path := filepath.Join("internal", "test", "compat", "promised", name)
	list, err := os.ReadFile(filepath.Join(Root(), path))
	Must(t, err)
	promised := strings.FieldsFunc(string(list), func(r rune) bool { return r == '\n' || r == '\r' })
	if gone := without(promised, offered); gone != "" {
		t.Errorf("programs may rely on these, which are gone or have changed:\n%s", gone)
	}
	if added := without(offered, promised); added != "" {
		t.Errorf("these are new; if they are to stay for good, add them to %s:\n%s", path, added)
	}
}

func without(all, others []string) string {
	rest := slices.DeleteFunc(slices.Sorted(slices.Values(all)), func(line string) bool { return slices.Contains(others, line) })
	return strings.Join(slices.Compact(rest), "\n")
}
