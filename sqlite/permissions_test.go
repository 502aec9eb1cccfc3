//go:build unix

package sqlite_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
	"github.com/sagalog/sagalog/sqlite"
)

func init() {
	children["verify"] = func(args []string) error {
		ctx := context.Background()
		s, err := sqlite.OpenReadOnly(ctx, args[0])
		if err != nil {
			return err
		}
		j := sagalog.New(s)
		report, err := j.Verify(ctx, sagalog.VerifyOptions{})
		fmt.Print(report.Valid, report.EntryCount)
		return errors.Join(err, j.Close())
	}
	children["open"] = func(args []string) error {
		s, err := sqlite.Open(context.Background(), args[0])
		if err != nil {
			return err
		}
		j := sagalog.New(s)
		_, err = j.Append(context.Background(), sagalog.Record{SagaID: "s", Phase: "X"})
		return errors.Join(err, j.Close())
	}
}

// unprivileged returns what a child prints, when file permissions hold for it.
func unprivileged(t *testing.T, child, path string) string {
	t.Helper()
	cmd := testenv.Command(t, child, path)
	must(t, testenv.Unprivileged(cmd))
	cmd.Stderr = nil
	out, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Sprintf("%v: %s", err, out)
	}
	return string(out)
}

func openFolder(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "sagalog-") //nolint:usetesting // other users must be able to enter it
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(os.Chmod(dir, 0o700), os.RemoveAll(dir))) })
	must(t, os.Chmod(dir, 0o755))
	return dir
}

func TestOnlyItsOwnerCanReadANewJournal(t *testing.T) {
	t.Parallel()
	for _, throughLink := range []bool{false, true} {
		dir := filepath.Join(t.TempDir(), "new")
		path := filepath.Join(dir, "journal.db")
		if throughLink {
			must(t, fill(t, path, 1).Close())
			must(t, os.Symlink(path, dir+".db"))
			path = dir + ".db"
		}
		fill(t, path, 1)
		for name, want := range map[string]fs.FileMode{"": 0o700, "journal.db": 0o600, "journal.db-wal": 0o600, "journal.db-shm": 0o600} {
			info, err := os.Stat(filepath.Join(dir, name))
			must(t, err)
			if info.Mode().Perm() != want {
				t.Errorf("through a link %v: %s has the mode %v", throughLink, info.Name(), info.Mode())
			}
		}
	}
}

func TestAModeThatLetsOthersInIsKeptAndWarnedOf(t *testing.T) {
	t.Parallel()
	db := storetest.New(t, "sqlite")
	must(t, db.Store(t).Close())
	for mode, want := range map[fs.FileMode]string{0o600: "", 0o640: "", 0o644: "every user can read", 0o660: "other users can write"} {
		must(t, os.Chmod(db.Location, mode))
		if c := storetest.Inspect(t, db.Store(t), "access"); c.OK != (want == "") || !strings.Contains(c.Detail, want) {
			t.Errorf("mode %v: %+v", mode, c)
		}
	}
}

func TestACopyIsReadWholeWithoutTheRightToWrite(t *testing.T) {
	t.Parallel()
	// Two entries are in the file, and three more only in the log.
	source := filepath.Join(t.TempDir(), "journal.db")
	must(t, fill(t, source, 2).Close())
	fill(t, source, 3)
	for _, c := range []struct {
		suffixes []string
		want     string
	}{{[]string{""}, "true 2"}, {[]string{"", "-wal"}, "true 5"}, {[]string{"", "-wal", "-shm"}, "true 5"}} {
		for _, modes := range [][2]fs.FileMode{{0o444, 0o555}, {0o666, 0o555}, {0o444, 0o777}} {
			t.Run(fmt.Sprintf("%q, files %o, folder %o", c.suffixes, modes[0], modes[1]), func(t *testing.T) {
				dir, before := openFolder(t), map[string]string{}
				path := filepath.Join(dir, "copy.db")
				for _, suffix := range c.suffixes {
					content, err := os.ReadFile(source + suffix)
					must(t, errors.Join(err, os.WriteFile(path+suffix, content, 0o600), os.Chmod(path+suffix, modes[0])))
					before[suffix] = string(content)
				}
				must(t, os.Chmod(dir, modes[1]))
				files := names(t, dir)
				if got := unprivileged(t, "verify", path); got != c.want {
					t.Errorf("got %s, want %s", got, c.want)
				}
				for _, suffix := range c.suffixes {
					if now, _ := os.ReadFile(path + suffix); string(now) != before[suffix] && suffix != "-shm" {
						t.Errorf("copy.db%s has changed", suffix)
					}
				}
				if now := names(t, dir); !slices.Equal(now, files) {
					t.Errorf("the folder now holds %q", now)
				}
			})
		}
	}
}

func TestAnotherUserReadsBesideAWriterAndIsToldWhyItCannotWrite(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		testenv.Skip(t, "a test with two users, which needs root")
	}
	path := filepath.Join(openFolder(t), "journal.db")
	must(t, fill(t, path, 2).Close())
	if got := unprivileged(t, "verify", path); !strings.Contains(got, "permission denied") {
		t.Errorf("reading a private file: %s", got)
	}
	must(t, os.Chmod(path, 0o644))
	if got := unprivileged(t, "open", path); !strings.Contains(got, "permission denied") {
		t.Errorf("writing: %s", got)
	}
	fill(t, path, 3)
	if got := unprivileged(t, "verify", path); got != "true 5" {
		t.Errorf("reading beside a writer: %s", got)
	}
}

func TestAWriteUnderAReaderWithoutLocksIsNoVerdict(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "journal.db")
	must(t, fill(t, path, 2).Close())
	must(t, os.Chmod(path, 0o400))
	j := storetest.Journal(t, readOnly(t, path))
	storetest.Intact(t, j)
	must(t, os.Chmod(path, 0o600))
	fill(t, path, 1)
	if report, err := j.Verify(t.Context(), sagalog.VerifyOptions{}); !errors.Is(err, store.ErrUnstable) || report.Valid || len(report.Findings) > 0 {
		t.Errorf("got %+v, %v", report, err)
	}
}
