//go:build !linux

package testenv

import "os/exec"

// Tether does nothing where a process cannot be tied to its parent.
func Tether(*exec.Cmd) {}

// DropRoot does nothing here, where tests are not run as root.
func DropRoot(*exec.Cmd, ...string) error { return nil }

// Unprivileged does nothing here, where tests are not run as root.
func Unprivileged(*exec.Cmd) error { return nil }
