package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"

	"github.com/sagalog/sagalog/internal/store"
)

// The write-ahead log and its index lie beside the database, under its name with these endings.
const (
	logSuffix   = "-wal"
	indexSuffix = "-shm"
)

// Windows lets nobody remove or rename a file that the driver has open, nor its folder.
const openFilesCanMove = runtime.GOOS != "windows"

// A location tells whether the files that a journal has open are still the ones
// that another process would open. SQLite goes on writing to a file that was
// removed or replaced, and reports success.
type location struct {
	path     string   // as the user gave it, made absolute
	realPath string   // without symbolic links
	folder   *os.Root // of realPath, and valid after a rename; nil if it cannot be opened

	files map[string]fs.FileInfo // by suffix, which is empty for the database
	loss  atomic.Pointer[error]  // once set, it stays
}

// newLocation notes the file at path, before any connection opens it.
func newLocation(path string) (*location, error) {
	realPath, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Stat(realPath)
	if err != nil {
		return nil, err
	}
	l := &location{path: path, realPath: realPath, files: map[string]fs.FileInfo{"": file}}
	if openFilesCanMove {
		l.folder, _ = os.OpenRoot(filepath.Dir(realPath)) // without the right to list it, a rename counts as a removal
	}
	return l, nil
}

// noteLog notes the log and its index. A connection must have them open, which
// keeps SQLite in other processes from deleting them.
func (l *location) noteLog() {
	for _, suffix := range []string{logSuffix, indexSuffix} {
		if info, err := l.stat(suffix); err == nil {
			l.files[suffix] = info
		}
	}
}

// stat looks at a file in the journal's folder, wherever that is now.
func (l *location) stat(suffix string) (fs.FileInfo, error) {
	if l.folder != nil {
		info, err := l.folder.Lstat(filepath.Base(l.realPath) + suffix)
		if !errors.Is(err, fs.ErrClosed) { // a read or write can outlast Close
			return info, err
		}
	}
	return os.Lstat(l.realPath + suffix)
}

// check returns the present state of the database file, or store.ErrReplaced.
func (l *location) check() (fs.FileInfo, error) {
	if err := l.lost(); err != nil {
		return nil, err
	}
	file, err := os.Stat(l.path)
	if !openFilesCanMove {
		return file, err
	}
	if err != nil { // the folder may have been renamed, with the journal safe in it
		file, err = l.stat("")
	}
	if err := l.compare("", file, err); err != nil {
		return nil, err
	}
	for _, suffix := range []string{logSuffix, indexSuffix} {
		if l.files[suffix] == nil || surelyAt(l.realPath+suffix, l.files[suffix]) {
			continue
		}
		now, err := l.stat(suffix)
		if err := l.compare(suffix, now, err); err != nil {
			return nil, err
		}
	}
	return file, nil
}

// compare holds the result of a stat against the file that was opened.
func (l *location) compare(suffix string, now fs.FileInfo, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return l.lose(l.realPath + suffix + " is gone")
	case err != nil:
		return fmt.Errorf("check that the journal is still at %s: %w", l.path, err)
	case !os.SameFile(now, l.files[suffix]):
		return l.lose(l.realPath + suffix + " is now another file")
	}
	return nil
}

// lose ends the use of the journal, and returns the error that says why.
func (l *location) lose(cause string) error {
	err := fmt.Errorf("%w: %s; stop every process that uses the journal, put the right file in place, and start them again",
		store.ErrReplaced, cause)
	l.loss.CompareAndSwap(nil, &err)
	return l.lost()
}

// lost returns the loss that a check has found, if any. A nil location, as of a journal in memory, has none.
func (l *location) lost() error {
	if l == nil || l.loss.Load() == nil {
		return nil
	}
	return *l.loss.Load()
}

// currentPath returns the path at which a new connection finds the journal.
func (l *location) currentPath() (string, error) {
	if _, err := l.check(); err != nil {
		return "", err
	}
	if _, err := os.Stat(l.path); err == nil || l.folder == nil {
		return l.path, nil
	}
	folder, err := findFolder(l.folder, filepath.Dir(l.realPath))
	if err != nil {
		return "", fmt.Errorf("find the renamed folder of %s: %w; start this process again with the new path", l.path, err)
	}
	return filepath.Join(folder, filepath.Base(l.realPath)), nil
}

func (l *location) close() error {
	if l == nil || l.folder == nil {
		return nil
	}
	return l.folder.Close()
}
