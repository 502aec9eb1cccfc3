package store_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/test/storetest"
)

func TestALoopOverEntriesMayUseTheJournal(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		if db.Server != nil {
			db.Location += "&pool_max_conns=1"
		}
		j := db.Journal(t)
		fill(t, j, 2500, "long")
		var seq int64
		for e, err := range j.Entries(t.Context(), "long") {
			must(t, err)
			if seq++; e.Seq != seq || string(e.Input) != fmt.Sprint("long input ", seq) {
				t.Fatalf("got entry %d, %s, in place %d", e.Seq, e.Input, seq)
			}
			if seq%1000 == 0 {
				fill(t, j, 1, "copy")
			}
		}
		if n := storetest.Intact(t, j); seq != 2500 || n != 2502 {
			t.Errorf("read %d of %d entries", seq, n)
		}
	})
}

func TestAnUnknownSagaIsAnError(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		j := db.Journal(t)
		fill(t, j, 1, "s")
		for _, id := range []string{"S", "", "s\x00", "%", "\xff"} {
			if err := firstError(j.Entries(t.Context(), id)); !errors.Is(err, sagalog.ErrUnknownSaga) {
				t.Errorf("saga %q: got %v", id, err)
			}
		}
	})
}

func TestSagasAreListedNewestFirst(t *testing.T) {
	t.Parallel()
	start := time.Date(2026, 8, 7, 0, 0, 0, 0, time.UTC)
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		now := start
		j := db.Journal(t, sagalog.WithClock(func() time.Time { return now }))
		var bulk []string // more than a page, all in one microsecond
		for i := range 600 {
			bulk = append(bulk, fmt.Sprintf("bulk-%03d", 599-i))
		}
		fill(t, j, 1, bulk...)
		for _, id := range []string{"z-100%", "a_b", "z-100%"} {
			now = now.Add(time.Hour)
			_, err := j.Append(t.Context(), sagalog.Record{SagaID: id, ToolName: "at " + now.Format("15"), Phase: "X"})
			must(t, err)
		}
		all := storetest.Collect(t, j.Sagas(t.Context(), sagalog.Filter{}))
		want := sagalog.Summary{SagaID: "z-100%", Status: sagalog.Recorded, EntryCount: 2, Began: start.Add(time.Hour), Updated: now}
		if all[1] != want {
			t.Errorf("got %+v, want %+v", all[1], want)
		}
		for _, c := range []struct {
			filter sagalog.Filter
			want   []string
		}{
			{sagalog.Filter{}, append([]string{"a_b", "z-100%"}, bulk...)},
			{sagalog.Filter{Contains: "%"}, []string{"z-100%"}},
			{sagalog.Filter{Contains: "_"}, []string{"a_b"}},
			{sagalog.Filter{Contains: "\x00"}, nil},
			{sagalog.Filter{Tool: "at 03"}, []string{"z-100%"}},
			{sagalog.Filter{Since: start.Add(time.Hour), Until: start.Add(2 * time.Hour)}, []string{"z-100%"}},
			{sagalog.Filter{After: &all[599]}, bulk[598:]},
		} {
			var got []string
			for _, s := range storetest.Collect(t, j.Sagas(t.Context(), c.filter)) {
				got = append(got, s.SagaID)
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("%+v: got %.80s, want %.80s", c.filter, strings.Join(got, " "), strings.Join(c.want, " "))
			}
		}
	})
}
