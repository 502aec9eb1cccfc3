package sqlite

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

// surelyAt reports whether file is at path, without asking for its times. Once
// they were asked for, Linux stores a finer time with the next write, and that
// makes a commit take half as long again. After false, the caller must use stat.
func surelyAt(path string, file fs.FileInfo) bool {
	var now unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO, &now); err != nil {
		return false
	}
	then, ok := file.Sys().(*syscall.Stat_t)
	return ok && now.Ino == then.Ino && unix.Mkdev(now.Dev_major, now.Dev_minor) == uint64(then.Dev) //nolint:unconvert // Dev is narrower on MIPS
}
