package testenv

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// init sets the default seed before flags are parsed, so that -rapid.seed can override it.
func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// Check is [rapid.Check] with a fixed seed, so that a test fails for everyone or for no one.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}
