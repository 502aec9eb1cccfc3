//go:build !linux

package sqlite

import "io/fs"

// surelyAt leaves the question to stat, which is known to slow a commit only on Linux.
func surelyAt(string, fs.FileInfo) bool { return false }
