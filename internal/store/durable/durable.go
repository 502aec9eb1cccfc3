// Package durable writes small files so that a power cut does not lose them.
package durable

import (
	"errors"
	"os"
	"runtime"
)

// Write writes data to f, waits for the disk, and closes f.
func Write(f *os.File, data []byte) error {
	_, err := f.Write(data)
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// SyncDir waits until the names in a directory are on disk. Windows has no way
// to ask for that.
func SyncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
