package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/sagalog/sagalog/internal/store"
)

// Even to read a database in WAL mode, SQLite wants to write a log and its
// index beside it. These are the ways around that.
var (
	// readOnlyWithLog reads a database whose log exists, and does not change that log.
	readOnlyWithLog = access{"mode=ro", "", time.Minute}
	// frozen takes no locks and makes no files. It ignores a log, so there must be none.
	frozen = access{"mode=ro&immutable=1", "", 0}
	// frozenWithLog takes no locks either, and reads the log with its index in memory.
	frozenWithLog = access{"mode=ro&vfs=" + locklessName, "PRAGMA locking_mode = EXCLUSIVE", 0}
)

// chooseReadMode picks the safest access that this user's rights allow.
func (db *database) chooseReadMode(ctx context.Context) (access, error) {
	path, err := filepath.EvalSymlinks(db.path) // the log lies beside the real file
	if errors.Is(err, fs.ErrNotExist) {
		return access{}, store.ErrNoJournal
	} else if err != nil {
		return access{}, err
	}
	stats := statFrozen(path)
	first, fallback := reading, frozen
	if stats.log != nil {
		first, fallback = readOnlyWithLog, frozenWithLog
	} else if stats.file != nil && stats.file.Mode().Perm()&0o222 == 0 {
		db.frozen = stats
		return frozen, nil
	}

	trial := newPool(db.path, first, 1)
	err = trial.use(ctx, func(c *conn) error {
		if readOnly, _ := c.ReadOnly("main"); readOnly && first == reading {
			return sqlite3.READONLY // reading would create a log that the owner cannot write to
		}
		_, err := c.version()
		return err
	})
	err = errors.Join(err, trial.close())
	if errors.Is(err, sqlite3.READONLY) || errors.Is(err, sqlite3.CANTOPEN) {
		registerLockless()
		db.frozen = stats
		return fallback, nil
	}
	return first, err
}

// A frozenFile is a database that is read without locks. A write under such a
// reader could pass for tampering, so each read ends with a call of check.
type frozenFile struct {
	path      string
	file, log fs.FileInfo // nil if absent
}

// statFrozen notes the size and time of a database and of its log.
func statFrozen(path string) *frozenFile {
	f := &frozenFile{path: path}
	f.file, _ = os.Stat(path)
	f.log, _ = os.Stat(path + logSuffix)
	return f
}

func (f *frozenFile) check() error {
	if f == nil {
		return nil
	}
	same := func(a, b fs.FileInfo) bool {
		if a == nil || b == nil {
			return a == nil && b == nil
		}
		return sameSizeAndTime(a, b)
	}
	if now := statFrozen(f.path); !same(f.file, now.file) || !same(f.log, now.log) {
		return fmt.Errorf("%w: run this again, on a copy or as a user who can write to %s", store.ErrUnstable, f.path)
	}
	return nil
}

const locklessName = "sagalog-lockless"

var registerLockless = sync.OnceFunc(func() { vfs.Register(locklessName, lockless{vfs.Find("os").(vfs.VFSFilename)}) })

// lockless opens files for reading only, and grants any lock without taking it.
type lockless struct{ vfs.VFSFilename }

func (l lockless) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if name == nil { // a temporary file
		return l.VFSFilename.OpenFilename(name, flags)
	}
	f, flags, err := l.VFSFilename.OpenFilename(name, flags&^(vfs.OPEN_READWRITE|vfs.OPEN_CREATE)|vfs.OPEN_READONLY)
	if err != nil {
		return nil, flags, err
	}
	return locklessFile{f}, flags, nil
}

func (lockless) Delete(string, bool) error { return sqlite3.READONLY }

type locklessFile struct{ vfs.File }

func (locklessFile) Lock(vfs.LockLevel) error   { return nil }
func (locklessFile) Unlock(vfs.LockLevel) error { return nil }
