package store_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

// wantFindings takes findings as "kind saga seq".
func wantFindings(t *testing.T, j *sagalog.Journal, want ...string) {
	t.Helper()
	report, err := j.Verify(t.Context(), sagalog.VerifyOptions{})
	must(t, err)
	var got []string
	for _, f := range report.Findings {
		got = append(got, fmt.Sprintf("%s %s %d", f.Kind, f.SagaID, f.Seq))
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) || report.Valid != (len(want) == 0) {
		t.Errorf("valid = %v with findings %q, want %q", report.Valid, got, want)
	}
}

func TestVerifyNamesEachDamagedSaga(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		set := func(assignment string) string {
			return "UPDATE sagalog_entries SET " + assignment + " WHERE saga_id = '%[1]s' AND seq = 3"
		}
		const remove = "DELETE FROM sagalog_entries WHERE saga_id = '%[1]s' AND seq = "
		const renumber = "UPDATE sagalog_entries SET seq = %d WHERE saga_id = '%%[1]s' AND seq = %d;"
		cases := []struct{ saga, sql, kind, seq string }{
			{"tool", set("tool_name = 'other'"), "edited", "3"},
			{"phase", set("phase = 'FAILED'"), "edited", "3"},
			{"input", set("input = " + db.Pick("x'41'", "'A'")), "edited", "3"},
			{"payload", set("payload = " + db.Pick("x'00'", `'\x00'`)), "edited", "3"},
			{"shifted-field", set("payload = input, input = payload"), "edited", "3"},
			{"time", set("recorded_at = recorded_at + " + db.Pick("1", "interval '1 microsecond'")), "edited", "3"},
			{"endless-time", set("recorded_at = " + db.Pick("9223372036854775807", "'infinity'")), "edited", "3"},
			{"hash", set("hash = '" + chain.Genesis + "'"), "edited", "3"},
			{"hash-case", set("hash = upper(hash)"), "edited", "3"},
			{"hash-empty", set("hash = ''"), "edited", "3"},
			{"seq", set("seq = 99"), "missing", "3"},
			{"seq-negative", set("seq = -1"), "edited", "-1"},
			{"first-deleted", remove + "1", "missing", "1"},
			{"middle-deleted", remove + "3", "missing", "3"},
			{"swapped", fmt.Sprintf(renumber+renumber+renumber, 99, 2, 2, 4, 4, 99), "edited", "2"},
			{"gap-closed", remove + "4;" + fmt.Sprintf(renumber, 4, 5), "edited", "4"},
			{"moved", set("saga_id = 'target', seq = 6"), "missing", "3"},
			{"moved-out", set("saga_id = 'nowhere'"), "missing", "3"},
		}
		j := db.Journal(t)
		fill(t, j, 5, "untouched", "target", "old-name")
		want := []string{"edited target 6", "missing nowhere 1", "edited new-name 1"}
		script := `UPDATE sagalog_entries SET saga_id = 'new-name' WHERE saga_id = 'old-name'`
		for _, c := range cases {
			fill(t, j, 5, c.saga)
			script += ";" + fmt.Sprintf(c.sql, c.saga)
			want = append(want, c.kind+" "+c.saga+" "+c.seq)
		}
		wantFindings(t, j)
		db.Tamper(t, script)
		wantFindings(t, j, want...)

		for saga, valid := range map[string]bool{"untouched": true, "phase": false} {
			report, err := j.Verify(t.Context(), sagalog.VerifyOptions{SagaID: saga})
			if err != nil || report.Valid != valid || report.EntryCount != 5 || report.SagaCount != 1 {
				t.Errorf("saga %s alone: %+v, %v", saga, report, err)
			}
		}
		if n := len(storetest.Collect(t, j.Sagas(t.Context(), sagalog.Filter{}))); n != len(cases)+2 {
			t.Errorf("listed %d sagas, want all %d that have a first entry", n, len(cases)+2)
		}
	})
}

func TestVerifySeesThroughATableWithoutItsConstraints(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		j := db.Journal(t)
		fill(t, j, 3, "null-payload", "null-saga", "twice", "untouched")
		db.Tamper(t, db.Pick(
			`CREATE TABLE loose AS SELECT * FROM sagalog_entries; DROP TABLE sagalog_entries;
			 CREATE TABLE sagalog_entries AS SELECT * FROM loose;`,
			`ALTER TABLE sagalog_entries DROP CONSTRAINT sagalog_entries_seq, ALTER payload DROP NOT NULL, ALTER saga_id DROP NOT NULL;`)+`
			UPDATE sagalog_entries SET payload = NULL WHERE saga_id = 'null-payload' AND seq = 2;
			UPDATE sagalog_entries SET saga_id = NULL WHERE saga_id = 'null-saga' AND seq = 3;
			INSERT INTO sagalog_entries (saga_id, seq, tool_name, phase, input, payload, recorded_at, hash)
			SELECT saga_id, seq, tool_name, phase, input, payload, recorded_at, hash FROM sagalog_entries WHERE saga_id = 'twice' AND seq = 3`)
		wantFindings(t, j, "edited null-payload 2", "edited  3", "edited twice 3")
		// The payload was empty, so reading NULL as empty would export an intact saga.
		if _, ok := errors.AsType[*chain.Finding](firstError(j.Entries(t.Context(), "null-payload"))); !ok {
			t.Error("a NULL was read as a value")
		}
	})
}

func TestVerifyCountsEverySagaOnceAcrossItsRanges(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		if db.Server != nil { // a locale whose order is not that of the bytes
			db = storetest.On(t, db.Server, "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
		}
		j := db.Journal(t)
		var ids []string
		for i := range 600 {
			ids = append(ids, fmt.Sprint([]string{"a", "B", "é", "_", "日", "a "}[i%6], i))
		}
		fill(t, j, 3, ids...)
		var checked int64
		report, err := j.Verify(t.Context(), sagalog.VerifyOptions{Progress: func(n, total int64) {
			if n < checked || total < n {
				t.Errorf("progress went from %d to %d of %d", checked, n, total)
			}
			checked = n
		}})
		if err != nil || !report.Valid || report.SagaCount != 600 || report.EntryCount != 1800 || checked != 1800 {
			t.Errorf("got %+v, %v, with progress up to %d", report, err, checked)
		}
		var order []string
		for _, e := range storetest.Collect(t, j.All(t.Context())) {
			order = append(order, e.SagaID)
		}
		if slices.Sort(ids); len(order) != 1800 || !slices.Equal(slices.Compact(order), ids) {
			t.Error("All does not give each entry once, by the bytes of the id")
		}
	})
}

// A rendezvous is a real store whose first scan waits for a second to start.
type rendezvous struct {
	store.Store
	scans *atomic.Int64
	met   chan struct{}
}

func (r rendezvous) Scan(ctx context.Context, in store.Range) iter.Seq2[*store.Row, error] {
	if r.scans.Add(1) == 2 {
		close(r.met)
	}
	select {
	case <-r.met:
	case <-ctx.Done():
	}
	return r.Store.Scan(ctx, in)
}

func TestVerifyScansOnSeveralCoresAtOnce(t *testing.T) {
	t.Parallel()
	if runtime.GOMAXPROCS(0) < 2 {
		testenv.Skip(t, "a test that needs two cores")
	}
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		fill(t, db.Journal(t), 2, "a", "b", "c", "d")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		j := storetest.Journal(t, rendezvous{db.Store(t), new(atomic.Int64), make(chan struct{})})
		if report, err := j.Verify(ctx, sagalog.VerifyOptions{}); err != nil || report.EntryCount != 8 {
			t.Errorf("got %+v, %v", report, err)
		}
	})
}

func TestACheckThatCannotRunIsNeverValid(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		j := db.Journal(t)
		fill(t, j, 2, "s")
		for _, id := range []string{"unknown", "s\x00", "\xff"} {
			if report, err := j.Verify(t.Context(), sagalog.VerifyOptions{SagaID: id}); !errors.Is(err, sagalog.ErrUnknownSaga) || report.Valid {
				t.Errorf("saga %q: %+v, %v", id, report, err)
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if report, err := j.Verify(ctx, sagalog.VerifyOptions{}); !errors.Is(err, context.Canceled) || report.Valid {
			t.Errorf("cancelled: %+v, %v", report, err)
		}
	})
}
