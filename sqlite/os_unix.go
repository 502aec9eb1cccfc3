//go:build unix

package sqlite

import (
	"os"
	"path/filepath"
	"syscall"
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
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	index, err := os.OpenFile(path+"-shm", os.O_RDONLY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return
	}
	defer index.Close()
	_ = index.Chmod(info.Mode().Perm())
	if owner, ok := info.Sys().(*syscall.Stat_t); ok {
		_ = index.Chown(int(owner.Uid), int(owner.Gid))
	}
}
