package sqlite

import (
	"golang.org/x/sys/unix"

	"github.com/sagalog/sagalog/internal/store/keyring"
)

func placeOf(path string) (keyring.Place, error) {
	place := keyring.Place{Path: path}
	var system unix.Statfs_t
	if err := unix.Statfs(path, &system); err != nil {
		return place, err
	} else if name := unix.ByteSliceToString(system.Fstypename[:]); name != "apfs" && name != "hfs" {
		return place, nil // the others may number their files anew at each mount
	}
	var file unix.Stat_t
	err := unix.Stat(path, &file)
	place.Inode, place.Birth = file.Ino, file.Btim.Nano()
	return place, err
}
