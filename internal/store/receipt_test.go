package store_test

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/commit"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestRacingRequestsUnderOneKeyAreStoredOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		app := db.AsApplication(t)
		const keys = 20
		var wg sync.WaitGroup
		for range 3 {
			q := commit.NewQueue(app.Store(t), time.Now, slog.New(slog.DiscardHandler))
			defer q.Close()
			for i := range 2 * keys {
				wg.Go(func() {
					name := fmt.Sprint(i % keys)
					e := chain.Entry{SagaID: fmt.Sprint("saga-", i%2), Phase: "NOTE", ToolName: name}
					err := q.Append(t.Context(), commit.Request{Entries: []chain.Entry{e, e}, Once: new(store.KeyOf(name))})
					if err != nil && !errors.Is(err, store.ErrRepeated) {
						t.Error(err)
					}
				})
			}
		}
		wg.Wait()
		if n := storetest.Intact(t, db.Journal(t)); n != 2*keys {
			t.Errorf("%d entries, want %d", n, 2*keys)
		}

		s := app.Store(t)
		note, _, err := s.Receipt(t.Context(), store.KeyOf("7"))
		testenv.Must(t, err)
		want := db.Query(t, `SELECT seq FROM sagalog_entries WHERE tool_name = '7' ORDER BY seq`)
		if got := commit.ReceiptSeqs(note); fmt.Sprint(got) != fmt.Sprint(want) || slices.Contains(got, 0) {
			t.Errorf("the receipt names %v, want %v", got, want)
		}
		for _, age := range []time.Duration{time.Hour, -time.Hour} {
			testenv.Must(t, s.DropReceipts(t.Context(), time.Now().Add(-age)))
			if _, found, err := s.Receipt(t.Context(), store.KeyOf("7")); err != nil || found != (age > 0) {
				t.Errorf("after dropping those older than %v: found %v, %v", age, found, err)
			}
		}
	})
}
