//go:build !linux

package testenv

import (
	"os/exec"
	"testing"
	"time"
)

// Tether does nothing where a process cannot be tied to its parent.
func Tether(*exec.Cmd) {}

// DropRoot does nothing here, where tests are not run as root.
func DropRoot(*exec.Cmd, ...string) error { return nil }

// Unprivileged does nothing here, where tests are not run as root.
func Unprivileged(*exec.Cmd) error { return nil }

// ProcessorTime skips its caller here.
func ProcessorTime(t testing.TB) time.Duration {
	Skip(t, "benchmarks of processor time, which need Linux")
	return 0
}
