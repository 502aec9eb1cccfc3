package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/jsonl"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

func linked(inputs ...string) (entries []sagalog.Entry) {
	const saga = "s"
	var head chain.Head
	for _, input := range inputs {
		e := sagalog.Entry{SagaID: saga, Phase: "X", Input: []byte(input), Time: time.Unix(1786095195, 686364000)}
		head.Link(&e)
		entries = append(entries, e)
	}
	return entries
}

func TestImportTakesASagaWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		j := db.Journal(t)
		damaged := linked("a", "b", "c", "d", "e")
		damaged[4].Input = []byte("E")
		for _, step := range []struct {
			name      string
			saga      []sagalog.Entry
			added     int
			refusedAt int64
		}{
			{"new", linked("a", "b"), 2, 0},
			{"again", linked("a", "b"), 0, 0},
			{"longer", linked("a", "b", "c"), 1, 0},
			{"shorter", linked("a"), 0, 0},
			{"another history", linked("a", "x", "c", "d"), 0, 2},
			{"damaged at its end", damaged, 0, 5},
			{"without its start", damaged[3:4], 0, 1},
		} {
			added, err := j.Import(t.Context(), step.saga)
			f, _ := errors.AsType[*chain.Finding](err)
			if added != step.added || (err == nil) != (step.refusedAt == 0) || err != nil && (f == nil || f.Seq != step.refusedAt) {
				t.Errorf("%s: added %d, %v", step.name, added, err)
			}
		}
		if got := storetest.Collect(t, j.All(t.Context())); !slices.EqualFunc(got, linked("a", "b", "c"), sameEntry) {
			t.Errorf("the journal holds %v", got)
		}
		fill(t, j, 1, "s")
		if n := storetest.Intact(t, j); n != 4 {
			t.Errorf("%d entries after an append, want 4", n)
		}
	})
}

func TestExportThenImportIsTheIdentity(t *testing.T) {
	t.Parallel()
	name := rapid.StringOfN(rapid.Rune().Filter(func(r rune) bool { return !unicode.IsControl(r) }), 0, 20, -1)
	data := rapid.OneOf(rapid.SliceOf(rapid.Byte()), rapid.Map(rapid.String(), func(s string) []byte { return []byte(s) }))
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		var now time.Time
		from := db.Journal(t, sagalog.WithClock(func() time.Time { return now }))
		to := storetest.New(t, db.Pick("postgres", "sqlite")).Journal(t)
		serial := 0
		testenv.Check(t, func(r *rapid.T) {
			serial++
			id := fmt.Sprint(serial, ":", name.Draw(r, "id"))
			var want []sagalog.Entry
			for range rapid.IntRange(1, 3).Draw(r, "entries") {
				now = time.Unix(rapid.Int64Range(-62167219200, 253402300799).Draw(r, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(r, "nanos"))
				e, err := from.Append(t.Context(), sagalog.Record{
					SagaID: id, ToolName: name.Draw(r, "tool"), Phase: "X", Input: data.Draw(r, "input"), Payload: data.Draw(r, "payload"),
				})
				must(t, err)
				want = append(want, e)
			}
			var file []byte
			for _, e := range storetest.Collect(t, from.Entries(t.Context(), id)) {
				var err error
				file, err = jsonl.AppendEntry(file, &e)
				must(t, err)
			}
			var read []sagalog.Entry
			for reader := jsonl.NewReader(bytes.NewReader(file), jsonl.Export); ; {
				e, err := reader.Next()
				if errors.Is(err, io.EOF) {
					break
				}
				must(t, err)
				read = append(read, e)
			}
			_, err := to.Import(t.Context(), read)
			must(t, err)
			if got := storetest.Collect(t, to.Entries(t.Context(), id)); !slices.EqualFunc(got, want, sameEntry) {
				r.Fatalf("got %v, want %v", got, want)
			}
		})
	})
}
