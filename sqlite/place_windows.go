package sqlite

import (
	"os"

	"golang.org/x/sys/windows"

	"github.com/sagalog/sagalog/internal/store/keyring"
)

func placeOf(path string) (keyring.Place, error) {
	place := keyring.Place{Path: path}
	f, err := os.Open(path)
	if err != nil {
		return place, err
	}
	defer f.Close()
	var flags uint32
	err = windows.GetVolumeInformationByHandle(windows.Handle(f.Fd()), nil, 0, nil, nil, &flags, nil, 0)
	if err != nil || flags&windows.FILE_SUPPORTS_OPEN_BY_FILE_ID == 0 { // as on FAT, where a file's id can change
		return place, nil //nolint:nilerr // the path will do
	}
	var file windows.ByHandleFileInformation
	err = windows.GetFileInformationByHandle(windows.Handle(f.Fd()), &file)
	place.Inode, place.Birth = uint64(file.FileIndexHigh)<<32|uint64(file.FileIndexLow), file.CreationTime.Nanoseconds()
	return place, err
}
