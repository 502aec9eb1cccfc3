package sqlite

import (
	"errors"
	"io/fs"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// SQLite makes two system calls for each page that it adds to the write-ahead
// log. This file system makes one for a whole commit, just before the sync.
const bufferingVFS = "sagalog"

func init() { vfs.Register(bufferingVFS, fileSystem{vfs.Find("").(vfs.VFSFilename)}) }

type fileSystem struct{ vfs.VFSFilename }

func (s fileSystem) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, flags, err := s.VFSFilename.OpenFilename(name, flags)
	if err == nil && flags&vfs.OPEN_WAL != 0 {
		file = &logFile{File: file}
	}
	return file, flags, err
}

// commit runs COMMIT with the writes to the log buffered. That is safe only with
// synchronous=FULL, where SQLite syncs the log before it lets others read it.
func (c *conn) commit() error {
	file, _ := c.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER) // if this fails, the writes are not buffered
	if log, ok := file.(*logFile); ok {
		log.buffering = true
		// The pending bytes of a failed commit are dropped, since another writer may then use that part of the log.
		defer func() { log.buffering, log.pending = false, log.pending[:0] }()
	}
	return c.exec("COMMIT")
}

const maxPending = 256 << 10

// A logFile, while buffering, holds back writes that follow one another until
// anything else is done with the file.
type logFile struct {
	vfs.File
	buffering bool
	pending   []byte
	offset    int64 // of pending
}

func (f *logFile) WriteAt(p []byte, offset int64) (int, error) {
	if !f.buffering {
		return f.File.WriteAt(p, offset)
	}
	if offset != f.offset+int64(len(f.pending)) || len(f.pending) >= maxPending {
		if err := f.flush(); err != nil {
			return 0, err
		}
		f.offset = offset
	}
	f.pending = append(f.pending, p...)
	return len(p), nil
}

func (f *logFile) flush() error {
	if len(f.pending) == 0 {
		return nil
	}
	n, err := f.File.WriteAt(f.pending, f.offset)
	f.offset, f.pending = f.offset+int64(n), f.pending[:0]
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		// Without a code, SQLite would report a failed sync, after which the commit may be stored.
		return vfs.SystemError(err, sqlite3.IOERR_WRITE)
	}
	return err
}

func (f *logFile) Sync(flags vfs.SyncFlag) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Sync(flags)
}

func (f *logFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

func (f *logFile) Size() (int64, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.Size()
}

func (f *logFile) Truncate(size int64) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Truncate(size)
}
