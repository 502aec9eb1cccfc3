//go:build unix

package sqlite

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// copyRightsToIndex gives the index of the log the owner and mode of the
// database. The driver leaves it as the first user made it, and one run under
// sudo would then lock the owner out. Only the user who made the index can
// change it, so errors are expected.
func copyRightsToIndex(path string) {
	path, err := filepath.EvalSymlinks(path) // the index lies beside the real file
	if err != nil {
		return
	}
	index, err := os.OpenFile(path+indexSuffix, os.O_RDONLY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return
	}
	defer index.Close()
	copyRights(path, index)
}

// copyRights gives a file the mode and the owner of another, as far as this user may.
func copyRights(from string, to *os.File) {
	info, err := os.Stat(from)
	if err != nil {
		return
	}
	_ = to.Chmod(info.Mode().Perm())
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && to.Chown(int(owner.Uid), int(owner.Gid)) != nil {
		_ = to.Chown(-1, int(owner.Gid))
	}
}

// findFolder returns the present path of an open folder that was once at oldPath.
func findFolder(folder *os.Root, oldPath string) (string, error) {
	dir, err := folder.Open(".")
	if err != nil {
		return "", err
	}
	defer dir.Close()
	return pathOf(dir, oldPath)
}

// pathOf climbs from dir, as getcwd does, until it meets a folder on oldPath.
func pathOf(dir *os.File, oldPath string) (string, error) {
	info, err := dir.Stat()
	if err != nil {
		return "", err
	}
	for known := oldPath; ; known = filepath.Dir(known) {
		if other, err := os.Stat(known); err == nil && os.SameFile(info, other) {
			return known, nil
		} else if known == filepath.Dir(known) {
			break
		}
	}
	fd, err := unix.Openat(int(dir.Fd()), "..", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	parent := os.NewFile(uintptr(fd), "..")
	defer parent.Close()
	if above, err := parent.Stat(); err != nil || os.SameFile(above, info) { // it lies outside this process's root
		return "", fs.ErrNotExist
	}
	parentPath, err := pathOf(parent, oldPath)
	if err != nil {
		return "", err
	}
	names, err := parent.Readdirnames(0)
	if err != nil {
		return "", err
	}
	for _, name := range names {
		path := filepath.Join(parentPath, name)
		if other, err := os.Lstat(path); err == nil && os.SameFile(info, other) {
			return path, nil
		}
	}
	return "", fs.ErrNotExist
}
