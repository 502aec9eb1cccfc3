package sqlite

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

// A watchedFile notes each write and sync, and can fail the writes.
type watchedFile struct {
	vfs.File
	calls   string
	failing bool
}

func (f *watchedFile) WriteAt(p []byte, offset int64) (int, error) {
	if f.calls += "w"; f.failing {
		return 0, &fs.PathError{Op: "write", Err: syscall.EIO}
	}
	return f.File.WriteAt(p, offset)
}

func (f *watchedFile) Sync(flags vfs.SyncFlag) error {
	f.calls += "s"
	return f.File.Sync(flags)
}

func TestACommitIsOneWriteAndOneSyncAndAFailedOneLeavesNothing(t *testing.T) {
	ctx := t.Context()
	s, err := Open(ctx, filepath.Join(t.TempDir(), "journal.db"))
	testenv.Must(t, err)
	defer s.Close()
	watched := &watchedFile{}
	testenv.Must(t, s.(*database).write(ctx, func(c *conn) error {
		file, err := c.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER)
		watched.File, file.(*logFile).File = file.(*logFile).File, watched
		return err
	}))
	insert := func(seq int64, input []byte) error {
		watched.calls = ""
		return s.Insert(ctx, store.Batch{Entries: []store.NewRow{{Entry: &chain.Entry{SagaID: "s", Seq: seq, Input: input}}}})
	}
	want := [][]byte{[]byte("small"), bytes.Repeat([]byte("large"), maxPending/2)}
	if err := insert(1, want[0]); err != nil || watched.calls != "ws" {
		t.Errorf("a small commit made the calls %q: %v", watched.calls, err)
	}
	watched.failing = true
	if err := insert(2, []byte("lost")); !errors.Is(err, sqlite3.IOERR_WRITE) || errors.Is(err, store.ErrNoAnswer) || watched.calls != "w" {
		t.Errorf("a failed commit made the calls %q: %v", watched.calls, err)
	}
	watched.failing = false
	if err := insert(2, want[1]); err != nil || watched.calls != "wwws" {
		t.Errorf("a large commit made the calls %q: %v", watched.calls, err)
	}
	for row, err := range s.Scan(ctx, store.Range{}) { // on another connection
		testenv.Must(t, err)
		if !bytes.Equal(row.Input, want[0]) {
			t.Errorf("entry %d has other bytes", row.Seq)
		}
		want = want[1:]
	}
	if len(want) > 0 {
		t.Errorf("%d entries are missing", len(want))
	}
}
