package sqlite

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sagalog/sagalog/internal/store/keyring"
)

// unstableInodes are the file systems that may number their files anew at each mount.
var unstableInodes = []uint32{
	unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.MSDOS_SUPER_MAGIC, unix.EXFAT_SUPER_MAGIC,
}

// placeOf leaves out the device, whose number changes with a remount or a new container.
func placeOf(path string) (keyring.Place, error) {
	place := keyring.Place{Path: path}
	var system unix.Statfs_t
	if err := unix.Statfs(path, &system); err != nil || slices.Contains(unstableInodes, uint32(system.Type)) {
		return place, err
	}
	var file unix.Statx_t
	// Without a birth time, a copy could pass for the file whose inode it has taken over.
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &file) == nil && file.Mask&unix.STATX_BTIME != 0 {
		place.Inode, place.Birth = file.Ino, file.Btime.Sec*1e9+int64(file.Btime.Nsec)
	}
	return place, nil
}
