package sqlite

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/sqlitemem"
)

// An access is a way to open the file.
type access struct {
	query   string // of the URI
	pragmas string
	wait    time.Duration // how long a statement waits for a lock
}

var (
	// fullfsync matters on macOS, where a plain fsync does not reach the disk. Appends
	// wait while the log is moved into the file, which costs less in larger steps.
	writing = access{"mode=rw&vfs=" + bufferingVFS, `PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
		PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864`, store.LockWait}
	// A reader waits only while another process recovers or removes the log. If it
	// closes last, it moves the log into the file and deletes it, so it needs fullfsync too.
	reading = access{"mode=rw", "PRAGMA query_only = ON; PRAGMA fullfsync = ON", time.Minute}
)

// A conn is a connection that keeps its prepared statements.
type conn struct {
	*sqlite3.Conn
	statements map[string]*sqlite3.Stmt
}

// fileURI returns the URI that opens path. It escapes the separators too, so
// that SQLite hands the driver the very same path on every system. In the usual
// form of a URI a drive letter would follow a slash, which the driver does not drop.
func fileURI(path, query string) string {
	escaped := strings.ReplaceAll(url.QueryEscape(path), "+", "%20")
	// modeof gives the write-ahead log the permissions of the database.
	return "file:" + escaped + "?" + query + "&modeof=" + escaped
}

func connect(path string, a access) (*conn, error) {
	raw, err := sqlitemem.Open(fileURI(path, a.query))
	if err != nil {
		return nil, err
	}
	c := &conn{raw, map[string]*sqlite3.Stmt{}}
	err = c.BusyTimeout(a.wait)
	if err == nil {
		err = c.Exec(a.pragmas)
	}
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *conn) close() error {
	for _, s := range c.statements {
		_ = s.Close() // Close only repeats the error of the statement's last run
	}
	return c.Close()
}

// An arg is the value of one parameter of a statement.
type arg func(s *sqlite3.Stmt, n int) error

func text(v string) arg   { return func(s *sqlite3.Stmt, n int) error { return s.BindText(n, v) } }
func integer(v int64) arg { return func(s *sqlite3.Stmt, n int) error { return s.BindInt64(n, v) } }

func blob(v []byte) arg {
	if v == nil {
		v = []byte{} // nil would be NULL
	}
	return func(s *sqlite3.Stmt, n int) error { return s.BindBlob(n, v) }
}

// query calls row for each row of the result, until it returns false. The SQL
// must come from a bounded set, as its statement is kept.
func (c *conn) query(sql string, row func(*sqlite3.Stmt) bool, args ...arg) error {
	s := c.statements[sql]
	if s == nil {
		var err error
		s, _, err = c.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT)
		if err != nil {
			return err
		}
		c.statements[sql] = s
	}
	for i, bind := range args {
		if err := bind(s, i+1); err != nil {
			return err
		}
	}
	if row == nil {
		return s.Exec()
	}
	defer s.Reset() //nolint:errcheck // it repeats s.Err
	for s.Step() && row(s) {
	}
	return s.Err()
}

func (c *conn) exec(sql string, args ...arg) error { return c.query(sql, nil, args...) }

// number returns the first column of the last row, or 0.
func (c *conn) number(sql string, args ...arg) (n int64, err error) {
	err = c.query(sql, func(s *sqlite3.Stmt) bool {
		n = s.ColumnInt64(0)
		return true
	}, args...)
	return n, err
}

// texts returns the first column of each row.
func (c *conn) texts(sql string, args ...arg) (all []string, err error) {
	err = c.query(sql, func(s *sqlite3.Stmt) bool {
		all = append(all, s.ColumnText(0))
		return true
	}, args...)
	return all, err
}

// transaction runs fn under the write lock, and commits if it returns nil.
func (c *conn) transaction(fn func(*conn) error) (err error) {
	if err := c.exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	defer func() {
		if !c.GetAutocommit() {
			err = errors.Join(err, c.exec("ROLLBACK"))
		}
	}()
	err = fn(c)
	c.SetInterrupt(context.Background()) // ending the transaction must not be cut short
	if err != nil {
		return err
	}
	err = c.commit()
	if errors.Is(err, sqlite3.IOERR) && !errors.Is(err, sqlite3.IOERR_WRITE) {
		// The commit is written in full, so a recovery of the log may find it.
		return fmt.Errorf("%w: %w", store.ErrNoAnswer, err)
	}
	return err
}
