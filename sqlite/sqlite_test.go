package sqlite_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
	"github.com/sagalog/sagalog/sqlite"
)

var children = map[string]testenv.Child{}

func TestMain(m *testing.M) { storetest.Main(m, children) }

var must = testenv.Must

// fill opens a journal until the test ends, and appends n entries to one saga.
func fill(t *testing.T, path string, n int) *sagalog.Journal {
	t.Helper()
	j := (&storetest.DB{Location: path}).Journal(t)
	records := make([]sagalog.Record, n)
	for i := range records {
		records[i] = sagalog.Record{SagaID: "order-7", ToolName: fmt.Sprintf("tool-%04d", i+1), Phase: "X", Input: fmt.Appendf(nil, "input-%04d", i+1)}
	}
	_, err := j.AppendAll(t.Context(), records)
	must(t, err)
	return j
}

func readOnly(t *testing.T, path string) sagalog.Store {
	t.Helper()
	s, err := sqlite.OpenReadOnly(t.Context(), path)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func names(t *testing.T, dir string) (all []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, e := range entries {
		all = append(all, e.Name())
	}
	return all
}

func TestAnyFileNameIsTakenAsItIs(t *testing.T) {
	t.Parallel()
	odd := []string{"a b+c.db", "100%25 #1&x=y.db", "日本 é.db", "no extension", "-'x';.db"}
	if runtime.GOOS != "windows" {
		odd = append(odd, "x.db?mode=memory", "file:x.db", `back\slash`, "line\nbreak", "\t.db ")
	}
	for _, name := range odd {
		dir := filepath.Join(t.TempDir(), name)
		must(t, fill(t, filepath.Join(dir, name), 2).Close())
		s := readOnly(t, filepath.Join(dir, name))
		n := storetest.Intact(t, storetest.Journal(t, s))
		if must(t, s.Close()); n != 2 || !slices.Equal(names(t, dir), []string{name, name + ".secret"}) {
			t.Errorf("%q: %d entries in the files %q", name, n, names(t, dir))
		}
	}
}

func TestWhatIsNoDatabaseIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const text = `{"sagaId":"s","phase":"X"}`
	must(t, os.WriteFile(filepath.Join(dir, "calls.jsonl"), []byte(text), 0o600))
	for path, want := range map[string]string{
		"": "a journal is a file", ":memory:": "a journal is a file",
		dir: "folder", filepath.Join(dir, "new") + "/": "folder", os.DevNull: "device",
		filepath.Join(dir, "calls.jsonl"): "not a SQLite database",
	} {
		_, writing := sqlite.Open(t.Context(), path)
		_, reading := sqlite.OpenReadOnly(t.Context(), path)
		for _, err := range []error{writing, reading} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %q", path, err, want)
			}
		}
	}
	if now, _ := os.ReadFile(filepath.Join(dir, "calls.jsonl")); string(now) != text || len(names(t, dir)) != 1 {
		t.Errorf("the folder holds %q, and the file %q", names(t, dir), now)
	}
}

func TestTheSystemsSQLiteReadsAndWritesTheFileBesideAWriter(t *testing.T) {
	t.Parallel()
	program, path := testenv.Program(t, "sqlite3"), filepath.Join(t.TempDir(), "journal.db")
	run := func(sql string) (string, error) {
		out, err := exec.CommandContext(t.Context(), program, "-init", os.DevNull, "-bail", path, sql).CombinedOutput()
		return strings.TrimSpace(string(out)), err
	}
	j := fill(t, path, 3)
	if out, err := run(`UPDATE sagalog_entries SET phase = 'Y'`); err == nil || !strings.Contains(out, "append-only") {
		t.Errorf("an update: %v, %s", err, out)
	}
	out, err := run(`CREATE TABLE orders (id); DROP TRIGGER sagalog_entries_no_update;
		UPDATE sagalog_entries SET input = CAST('changed' AS BLOB) WHERE seq = 2; VACUUM;
		SELECT group_concat(input) || ' ' || (SELECT * FROM pragma_integrity_check) FROM sagalog_entries_text`)
	if err != nil || !strings.HasSuffix(out, "input-0001,changed,input-0003 ok") {
		t.Fatalf("%v: %s", err, out)
	}
	report, err := j.Verify(t.Context(), sagalog.VerifyOptions{})
	if err != nil || len(report.Findings) != 1 || report.Findings[0].Seq != 2 {
		t.Errorf("got %+v, %v", report, err)
	}
}

// edited returns the path of a journal in whose file some bytes were replaced, without SQL.
func edited(t *testing.T, entries int, old, replacement string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "journal.db")
	must(t, fill(t, path, entries).Close())
	file, err := os.ReadFile(path)
	must(t, err)
	if !bytes.Contains(file, []byte(old)) {
		t.Fatalf("%q is not in the file", old)
	}
	must(t, os.WriteFile(path, bytes.ReplaceAll(file, []byte(old), []byte(replacement)), 0o600))
	return path
}

func TestAnEditOfTheFilesBytesIsAFinding(t *testing.T) {
	t.Parallel()
	// A row holds its saga id, seq and tool name side by side. The index keeps
	// the old id and seq.
	const row = "order-7\x03tool-0003"
	for _, c := range []struct {
		old, replacement string
		indexDisagrees   bool
		findings         int
	}{
		{"input-0003", "input-9003", false, 1},
		{row, "order-7\x03fool-0003", false, 1},
		{row, "order-8\x03tool-0003", true, 2},
		{row, "order-7\x09tool-0003", true, 1},
	} {
		s := readOnly(t, edited(t, 3, c.old, c.replacement))
		report, err := storetest.Journal(t, s).Verify(t.Context(), sagalog.VerifyOptions{})
		if err != nil || report.Valid || len(report.Findings) != c.findings {
			t.Errorf("%q: got %+v, %v", c.replacement, report, err)
		}
		if check := storetest.Inspect(t, s, "file"); check.OK == c.indexDisagrees {
			t.Errorf("%q: got %+v", c.replacement, check)
		}
	}
}

func TestReadingEndsWhereAnEditedRowPointsBack(t *testing.T) {
	t.Parallel()
	// Entry 1024 starts the second page.
	path := edited(t, 1030, "order-7\x04\x00tool-1024", "order-1\x04\x00tool-1024")
	must(t, os.Chmod(path, 0o400))
	j := storetest.Journal(t, readOnly(t, path))
	readAll := func() (last error) {
		n := 0
		for _, last = range j.All(t.Context()) {
			if n++; n > 1030 {
				t.Fatal("entries come again")
			}
		}
		return last
	}
	if _, ok := errors.AsType[*chain.Finding](readAll()); !ok {
		t.Errorf("got %v", readAll())
	}
	// In a file that is being written, the same row could be half of a change.
	must(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
	if err := readAll(); !errors.Is(err, store.ErrUnstable) {
		t.Errorf("after the file has changed: got %v", err)
	}
}

func TestAFileCutShortIsNeverIntact(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "journal.db")
	must(t, fill(t, path, 2000).Close())
	info, err := os.Stat(path)
	must(t, err)
	must(t, os.Truncate(path, info.Size()*3/4))
	s, err := sqlite.OpenReadOnly(t.Context(), path)
	if err == nil {
		_, err = storetest.Journal(t, s).Verify(t.Context(), sagalog.VerifyOptions{})
	}
	if err == nil || !strings.Contains(err.Error(), "file is damaged") {
		t.Errorf("got %v", err)
	}
}

func TestTheWriteAheadLogIsMissedAndTurnedBackOn(t *testing.T) {
	t.Parallel()
	db := storetest.New(t, "sqlite")
	must(t, db.Store(t).Close())
	must(t, db.Exec(`PRAGMA journal_mode = DELETE`))
	if c := storetest.Inspect(t, readOnly(t, db.Location), "sync"); c.OK {
		t.Errorf("got %+v", c)
	}
	if c := storetest.Inspect(t, db.Store(t), "sync"); !c.OK {
		t.Errorf("after a writer has opened it: %+v", c)
	}
}
