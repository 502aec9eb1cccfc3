// Package sqlite keeps a journal in a SQLite file. It needs no cgo and no server.
//
// Processes on one machine can share the file. It must be on a local disk:
// SQLite's write-ahead log does not work over a network file system.
//
// For a test, [OpenMemory] gives a journal that needs no file.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/store"
)

// A database is a store.Store.
type database struct {
	path    string
	writer  *pool // of one connection; nil when read-only
	readers *pool
	frozen  *frozenFile // set when the file is read without locks

	inMemory bool // path is then a key of memoryDatabases
}

// Open opens the journal in the file at path. If need be it creates the file,
// for its owner alone, with its folder, and brings the schema up to date.
//
// It refuses ":memory:" and a "file:" URI, unless a file of that name exists.
func Open(ctx context.Context, path string) (sagalog.Store, error) {
	return open(ctx, path, func(db *database) error {
		if err := createFile(db.path); err != nil {
			return err
		}
		db.writer, db.readers = newPool(db.path, writing, 1), newPool(db.path, reading, maxReaders())
		return nil
	})
}

// OpenReadOnly opens an existing journal, and neither creates nor migrates one.
// It needs no right to write to the file or to its folder.
func OpenReadOnly(ctx context.Context, path string) (sagalog.Store, error) {
	return open(ctx, path, func(db *database) error {
		mode, err := db.chooseReadMode(ctx)
		db.readers = newPool(db.path, mode, maxReaders())
		return err
	})
}

func open(ctx context.Context, path string, setUp func(*database) error) (store.Store, error) {
	if err := checkPath(path); err != nil {
		return nil, err
	}
	abs, err := filepath.Abs(path)
	db := &database{path: abs}
	if err == nil {
		err = setUp(db)
	}
	if err == nil {
		err = db.prepareSchema(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open journal %s: %w", path, err), db.Close())
	}
	if db.frozen == nil {
		copyRightsToIndex(db.path)
	}
	return db, nil
}

// checkPath refuses what is not the path of a file. Taken for paths, the special
// names of other SQLite drivers would become files that outlive the program.
func checkPath(path string) error {
	info, err := os.Stat(path)
	exists, isURI := err == nil, strings.HasPrefix(path, "file:")
	meansMemory := strings.HasPrefix(strings.TrimPrefix(path, "file:"), ":memory:") ||
		isURI && (strings.Contains(path, "mode=memory") || strings.Contains(path, "vfs=memdb"))
	switch {
	case path == "":
		return errors.New(`open journal "": a journal is a file; give its path`)
	case !exists && meansMemory:
		return fmt.Errorf("open journal %q: a journal is a file; give its path or, for a journal in memory in a Go test, call sqlite.OpenMemory", path)
	case !exists && isURI:
		return fmt.Errorf("open journal %q: this is a URI; give the plain path of the file, without file: and without parameters", path)
	case os.IsPathSeparator(path[len(path)-1]), exists && !info.Mode().IsRegular():
		return fmt.Errorf("open journal %s: this is a folder or a device; give the path of a file, such as journal.db", path)
	}
	return nil
}

// maxReaders leaves room for short reads beside a check that uses every core.
func maxReaders() int { return runtime.GOMAXPROCS(0) + 2 }

// createFile makes an empty file, since SQLite would make one that all can read.
func createFile(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

func (db *database) Close() error {
	if db.inMemory {
		defer memoryDatabases.Delete(db.path)
	}
	// The writer closes last, so that it moves the write-ahead log into the file.
	return errors.Join(db.readers.close(), db.writer.close())
}

// read runs fn on a connection that cannot write.
func (db *database) read(ctx context.Context, fn func(*conn) error) error {
	err := db.readers.use(ctx, fn)
	if changed := db.frozen.check(); changed != nil {
		return changed
	}
	return err
}

// write runs fn in a transaction that holds the write lock.
func (db *database) write(ctx context.Context, fn func(*conn) error) error {
	if db.writer == nil {
		return errors.New("the journal was opened read-only")
	}
	return db.writer.use(ctx, func(c *conn) error { return c.transaction(fn) })
}
