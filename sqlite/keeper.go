package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/sagalog/sagalog/internal/store"
)

// idleAfter is how long a journal goes without a new entry before its log is moved into the file.
const idleAfter = time.Second

// A keeper sees to it that the file at a journal's path holds what was
// acknowledged. It refuses a write that would go elsewhere, and it moves the log
// of an idle journal into the file, so that a plain copy of the file is whole.
//
// Its methods take the writing connection, whose pool also guards its fields.
type keeper struct {
	location *location
	stop     func() // ends the background work, and waits for it

	file fs.FileInfo // the database file, when it was last known to hold tail
	tail tail
	// dataVersion is the connection's when it was last known to be in place. It
	// changes when it sees a commit of another connection.
	dataVersion any
}

// A tail is the last entry that was ever appended to a journal.
type tail struct {
	id   int64
	hash string // empty if the entry was erased
}

func (c *conn) tail() (t tail, err error) {
	err = c.query(`SELECT seq, (SELECT hash FROM sagalog_entries WHERE id = s.seq) FROM sqlite_sequence s WHERE name = 'sagalog_entries'`,
		func(s *sqlite3.Stmt) bool {
			t = tail{s.ColumnInt64(0), s.ColumnText(1)}
			return false
		})
	return t, err
}

// reaches reports whether the journal has come as far as t, by the same history.
func (c *conn) reaches(t tail) (bool, error) {
	now, err := c.tail()
	if err != nil || now.id < t.id {
		return false, err
	}
	others, err := c.number(`SELECT count(*) FROM sagalog_entries WHERE id = ? AND hash <> ?`, integer(t.id), text(t.hash))
	return others == 0, err
}

func (c *conn) dataVersion() any {
	version, _ := c.FileControl("main", sqlite3.FCNTL_DATA_VERSION) // it fails only for an unknown schema
	return version
}

// startKeeper gives a journal that was opened for writing its keeper.
func (db *database) startKeeper(ctx context.Context) error {
	k := &keeper{location: db.location}
	err := db.writer.use(ctx, func(c *conn) error {
		if _, err := c.version(); err != nil { // a read opens the log
			return err
		}
		k.location.noteLog()
		return k.refresh(c)
	})
	if err != nil {
		return err
	}
	background, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	k.stop = func() {
		cancel()
		<-done
	}
	db.keeper = k
	go func() {
		defer close(done)
		db.keep(background)
	}()
	return nil
}

// keep runs until ctx ends or the journal is lost. It also moves what another
// process has left in the log, as that one may have been killed.
func (db *database) keep(ctx context.Context) {
	k := db.keeper
	var previous tail
	for k.location.lost() == nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(idleAfter):
		}
		// What fails is tried again in the next round, and the log keeps the entries until then.
		_ = db.writer.use(ctx, func(c *conn) error {
			err := k.refresh(c)
			idle := k.tail == previous
			previous = k.tail
			if err != nil || !idle {
				return err
			}
			return k.moveLog(c)
		})
	}
	// The connections would share the log's index with a process that opens the new file.
	_ = db.closeConnections() // each use of the journal reports the loss
}

// check returns store.ErrReplaced if c must not write.
func (k *keeper) check(c *conn) error {
	file, err := k.location.check()
	if err != nil || k.file != nil && sameSizeAndTime(file, k.file) {
		return err
	}
	// Either a log was moved into the file, or something was copied over it. SQLite
	// does not notice a copy, and would write its cached pages into it.
	if _, err := c.FileControl("main", sqlite3.FCNTL_RESET_CACHE); err != nil {
		return err
	}
	reached, err := c.reaches(k.tail)
	unreadable := errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB) || errors.Is(err, sqlite3.ERROR)
	switch {
	case reached && err == nil:
		k.file = file
	case k.file != nil && (err == nil || unreadable):
		return k.location.lose(k.location.realPath + " was overwritten, and lacks entries that it had")
	}
	return err
}

// refresh checks the file, and notes how far other processes have taken the journal.
func (k *keeper) refresh(c *conn) error {
	if err := k.check(c); err != nil {
		return err
	}
	now, err := c.tail()
	if err != nil {
		return err
	}
	return k.confirm(c, now)
}

// confirm notes a tail that c has just read or written, if the files are still in place.
func (k *keeper) confirm(c *conn, now tail) error {
	if _, err := k.location.check(); err != nil {
		return err
	}
	k.tail, k.dataVersion = now, c.dataVersion()
	return nil
}

// transaction is c.transaction between two checks. The first keeps it out of a
// log that may now belong to another file, and the second covers the time between.
func (k *keeper) transaction(c *conn, fn func(*conn) error) error {
	if err := k.check(c); err != nil {
		return err
	}
	var now tail
	err := c.transaction(func(c *conn) (err error) {
		if err := fn(c); err != nil {
			return err
		}
		now, err = c.tail()
		return err
	})
	if err != nil {
		return err
	}
	if err := k.confirm(c, now); err != nil {
		k.dataVersion = c.dataVersion() // the log ends with this commit
		return fmt.Errorf("%w: %w", store.ErrNoAnswer, err)
	}
	return nil
}

// moveLog moves the log into the file, unless it is empty.
func (k *keeper) moveLog(c *conn) error {
	if log, err := k.location.stat(logSuffix); err != nil || log.Size() == 0 {
		return err
	}
	if err := emptyLogNow(c); err != nil {
		return err
	}
	return k.refresh(c)
}

// finish moves the log into the file for the last time. SQLite does so only for
// the last connection of all, and not once the file has another path.
func (k *keeper) finish(c *conn) error {
	err := k.refresh(c)
	if err == nil {
		return k.moveLog(c)
	} else if !errors.Is(err, store.ErrReplaced) {
		return err
	}
	// A log that stays behind would be applied to the file that has taken this one's
	// place, and a log that was removed may hold entries.
	if !k.ownsLog(c) {
		return nil
	}
	return emptyLog(c)
}

// ownsLog reports whether, after a loss, the log that c has open still goes
// with its file, and holds nothing that another process wrote since.
func (k *keeper) ownsLog(c *conn) bool {
	file, err := k.location.stat("")
	if err == nil && os.SameFile(file, k.location.files[""]) && !sameSizeAndTime(file, k.file) {
		return false // something may have been copied over the file
	}
	log, err := k.location.stat(logSuffix)
	if err == nil && log.Size() > 0 && !os.SameFile(log, k.location.files[logSuffix]) {
		return false
	}
	_, err = c.tail() // only a read lets c see another's commit
	return err == nil && c.dataVersion() == k.dataVersion
}

// emptyLogNow is emptyLog without a wait for readers, during which no process could append.
func emptyLogNow(c *conn) error {
	if err := c.BusyTimeout(0); err != nil {
		return err
	}
	return errors.Join(emptyLog(c), c.BusyTimeout(writing.wait))
}

func sameSizeAndTime(a, b fs.FileInfo) bool {
	return a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
