package sqlite

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/store/keyring"
)

// OpenMemory returns a new, empty journal in memory, for a test. It does all
// that a journal in a file does, and is not durable: it creates no file, and Close
// frees it. Each call gives a separate journal.
func OpenMemory(ctx context.Context) (sagalog.Store, error) {
	name := "/" + rand.Text()
	memoryDatabases.Store(name, new(memoryDatabase))
	db := &database{
		path: name, inMemory: true,
		writer: newPool(name, writingMemory, 1), readers: newPool(name, readingMemory, maxReaders()),
	}
	db.shared.Keyring = keyring.New(db, nil)
	if err := errors.Join(db.shared.Keyring.Give(keyring.Secrets{Current: []byte(rand.Text())}), db.prepareSchema(ctx)); err != nil {
		return nil, errors.Join(fmt.Errorf("open journal in memory: %w", err), db.Close())
	}
	return db, nil
}

const (
	memoryVFS = "sagalog-memory"
	pageSize  = 4096
)

var (
	writingMemory = access{query: "mode=rw&vfs=" + memoryVFS, pragmas: fmt.Sprint("PRAGMA page_size = ", pageSize)}
	readingMemory = access{query: "mode=rw&vfs=" + memoryVFS, pragmas: "PRAGMA query_only = ON"}
)

func init() { vfs.Register(memoryVFS, memoryFileSystem{}) }

// memoryDatabases maps the name of each open journal to its *memoryDatabase,
// since a name is all that SQLite passes to a file system.
var memoryDatabases sync.Map

// A memoryFileSystem gives each transaction a snapshot, as a write-ahead log
// would, so that readers and the writer never wait for each other. It takes no
// locks, and so allows only one writing connection for each database.
//
// The driver has two of its own. In memdb a scan blocks every commit. In both,
// the rollback journal counts against a connection's limit on memory, and both
// link package testing into the program.
type memoryFileSystem struct{}

func (memoryFileSystem) Open(name string, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if flags&vfs.OPEN_MAIN_DB == 0 { // a rollback journal or a temporary file, which no other connection reads
		return new(vfsutil.SliceFile), flags, nil
	}
	db, found := memoryDatabases.Load(name)
	if !found {
		return nil, flags, sqlite3.CANTOPEN
	}
	return &memoryFile{db: db.(*memoryDatabase)}, flags, nil
}

func (memoryFileSystem) Delete(string, bool) error                   { return nil }
func (memoryFileSystem) Access(string, vfs.AccessFlag) (bool, error) { return false, nil }
func (memoryFileSystem) FullPathname(name string) (string, error)    { return name, nil }

// A page never changes once it is stored. A nil page was never written, and reads as zeros.
type page = *[pageSize]byte

// A memoryDatabase holds the pages as of the last commit.
type memoryDatabase struct{ committed atomic.Pointer[[]page] }

// A memoryFile is one connection's view of a memoryDatabase.
type memoryFile struct {
	db     *memoryDatabase
	pages  []page // the snapshot of the current transaction, with its own writes
	copied bool   // pages is not shared with other connections, and may be changed
}

// Lock takes the snapshot as a transaction begins.
func (f *memoryFile) Lock(level vfs.LockLevel) error {
	if committed := f.db.committed.Load(); level == vfs.LOCK_SHARED && committed != nil {
		f.pages, f.copied = *committed, false
	}
	return nil
}

// Unlock drops the snapshot as a transaction ends, and with it any write that was not committed.
func (f *memoryFile) Unlock(level vfs.LockLevel) error {
	if level == vfs.LOCK_NONE {
		f.pages, f.copied = nil, false
	}
	return nil
}

// CommitPhaseTwo shows the writes to the transactions that begin from now on.
func (f *memoryFile) CommitPhaseTwo() error {
	f.db.committed.Store(new(f.pages))
	f.copied = false
	return nil
}

// ReadAt relies on SQLite never reading across the end of a page.
func (f *memoryFile) ReadAt(b []byte, offset int64) (int, error) {
	n := offset / pageSize
	if n >= int64(len(f.pages)) || f.pages[n] == nil {
		return 0, io.EOF // the driver fills b with zeros
	}
	return copy(b, f.pages[n][offset%pageSize:]), nil
}

func (f *memoryFile) WriteAt(b []byte, offset int64) (int, error) {
	if len(b) != pageSize || offset%pageSize != 0 {
		return 0, sqlite3.IOERR_WRITE
	}
	n := int(offset / pageSize)
	f.resize(max(len(f.pages), n+1))
	f.pages[n] = page(slices.Clone(b))
	return len(b), nil
}

func (f *memoryFile) Truncate(size int64) error {
	f.resize(int(size / pageSize))
	return nil
}

// resize leaves f with n pages, in a slice that no other connection has.
func (f *memoryFile) resize(n int) {
	if !f.copied {
		f.pages, f.copied = slices.Clone(f.pages), true
	}
	if n < len(f.pages) {
		f.pages = slices.Delete(f.pages, n, len(f.pages))
	}
	f.pages = append(f.pages, make([]page, n-len(f.pages))...)
}

func (f *memoryFile) Size() (int64, error) { return int64(len(f.pages)) * pageSize, nil }

func (*memoryFile) Close() error                                    { return nil }
func (*memoryFile) Sync(vfs.SyncFlag) error                         { return nil }
func (*memoryFile) CheckReservedLock() (bool, error)                { return false, nil }
func (*memoryFile) SectorSize() int                                 { return pageSize }
func (*memoryFile) DeviceCharacteristics() vfs.DeviceCharacteristic { return 0 }
