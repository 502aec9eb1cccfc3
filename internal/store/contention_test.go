package store_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestSixtyFourGoroutinesOnOneSaga(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		// With one clock reading, different writers can make the very same entry.
		frozen := sagalog.WithClock(func() time.Time { return time.Unix(1786095195, 0) })
		journals := []*sagalog.Journal{db.Journal(t, frozen), db.Journal(t, frozen), db.Journal(t, frozen)}
		const writers, each = 64, 10
		seqs := make([]int64, writers*each)
		var wg sync.WaitGroup
		for w := range writers {
			wg.Go(func() {
				for i := range each {
					e, err := journals[w%len(journals)].Append(t.Context(), record("s", "the same"))
					if err != nil {
						t.Error(err)
					}
					seqs[w*each+i] = e.Seq
				}
			})
		}
		wg.Wait()
		slices.Sort(seqs)
		if n := storetest.Intact(t, journals[0]); n != writers*each || len(slices.Compact(seqs)) != n {
			t.Errorf("%d entries are stored for %d appends, or two writers believe that they won one seq", n, writers*each)
		}
	})
}

// wantAcknowledged checks the output of writers against the saga.
func wantAcknowledged(t *testing.T, j *sagalog.Journal, lines []string) {
	const saga = "s"
	t.Helper()
	for input, n := range timesStored(t, j) {
		if n != 1 {
			t.Errorf("%s is stored %d times", input, n)
		}
	}
	entries := storetest.Collect(t, j.Entries(t.Context(), saga))
	for _, line := range lines {
		number, input, _ := strings.Cut(strings.TrimSpace(line), " ")
		if seq, _ := strconv.Atoi(number); seq > len(entries) || string(entries[seq-1].Input) != input {
			t.Fatalf("%q was acknowledged and is not there", line)
		}
	}
}

func TestFourProcessesCreateOneDatabaseAndShareOneSaga(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		const each = 25
		var cmds []*exec.Cmd
		var gates []io.Closer
		outputs := make([]bytes.Buffer, 4)
		for i := range outputs {
			cmd := testenv.Command(t, "writer", db.Location, "s", fmt.Sprint("p", i), strconv.Itoa(each))
			gate, err := cmd.StdinPipe()
			must(t, err)
			cmd.Stdout = &outputs[i]
			must(t, cmd.Start())
			cmds, gates = append(cmds, cmd), append(gates, gate)
		}
		for _, gate := range gates {
			must(t, gate.Close())
		}
		var lines []string
		for i, cmd := range cmds {
			must(t, cmd.Wait())
			lines = slices.AppendSeq(lines, strings.Lines(outputs[i].String()))
		}
		j := db.Journal(t)
		if n := storetest.Intact(t, j); n != 4*4*each || len(lines) != n {
			t.Errorf("%d entries are stored and %d acknowledged, want %d", n, len(lines), 4*4*each)
		}
		wantAcknowledged(t, j, lines)
	})
}

func TestManyOpenOneNewDatabaseAtOnce(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		var wg sync.WaitGroup
		for range 12 {
			wg.Go(func() {
				s, err := storetest.Open(t.Context(), db.Location)
				if err == nil {
					err = s.Close()
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
	})
}

func TestAKilledWriterLosesNothingThatItAcknowledged(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		var lines []string
		for round := range 4 {
			cmd := testenv.Command(t, "writer", db.Location, "s", fmt.Sprint("r", round), "100000")
			out, err := cmd.StdoutPipe()
			must(t, err)
			must(t, cmd.Start())
			for n, scanner := 0, bufio.NewScanner(out); scanner.Scan(); n++ {
				if lines = append(lines, scanner.Text()); n == 10+7*round {
					must(t, cmd.Process.Kill())
				}
			}
			if err := cmd.Wait(); cmd.ProcessState.Exited() {
				t.Fatalf("the writer ended before it was killed: %v", err)
			}
		}
		wantAcknowledged(t, db.Journal(t), lines)
	})
}

// A spy is a real store with a hook around each Insert outside Alone.
type spy struct {
	store.Store
	around func(b store.Batch, insert func() error) error
}

func (s spy) Insert(ctx context.Context, b store.Batch) error {
	return s.around(b, func() error { return s.Store.Insert(ctx, b) })
}

func TestAWriterThatKeepsLosingRacesStillGetsIn(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		rival := db.Journal(t)
		j := storetest.Journal(t, spy{db.Store(t), func(_ store.Batch, insert func() error) error {
			if _, err := rival.Append(t.Context(), record("s", "rival")); err != nil {
				return err
			}
			return insert()
		}})
		_, err := j.Append(t.Context(), record("s", "ours"))
		must(t, err)
		if got := timesStored(t, j); got["ours"] != 1 || got["rival"] == 0 {
			t.Errorf("stored %v", got)
		}
	})
}

func TestWaitingAppendsShareACommitAndOneBadOneFailsAlone(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		fill(t, db.Journal(t), 2, "saga-3") // unknown to the journal below, so it conflicts
		must(t, db.Exec(db.Pick(
			`CREATE TRIGGER picky BEFORE INSERT ON sagalog_entries WHEN NEW.saga_id = 'saga-7' BEGIN SELECT RAISE(ABORT, 'picky'); END`,
			`ALTER TABLE sagalog_entries ADD CONSTRAINT picky CHECK (saga_id <> 'saga-7')`)))
		var largest atomic.Int64
		j := storetest.Journal(t, spy{db.Store(t), func(b store.Batch, insert func() error) error {
			if ids := len(b.Entries); slices.ContainsFunc(b.Entries, func(e store.NewRow) bool { return e.SagaID == "saga-7" }) {
				largest.Store(max(largest.Load(), int64(ids)))
			}
			time.Sleep(time.Millisecond) // lets the others queue up
			return insert()
		}})
		rounds := 0
		for ; largest.Load() < 4; rounds++ {
			if rounds == 100 {
				t.Fatal("appends never shared a commit")
			}
			var wg sync.WaitGroup
			for i := range 16 {
				wg.Go(func() {
					_, err := j.Append(t.Context(), record(fmt.Sprint("saga-", i), "x"))
					if (err != nil) != (i == 7) || err != nil && !strings.Contains(err.Error(), "picky") {
						t.Errorf("saga %d: got %v", i, err)
					}
				})
			}
			wg.Wait()
		}
		if n := storetest.Intact(t, j); n != 2+15*rounds {
			t.Errorf("%d entries are stored, want %d", n, 2+15*rounds)
		}
	})
}

func TestVerifyRaisesNoAlarmBesideWriters(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		reader := db.Journal(t)
		var wg sync.WaitGroup
		defer wg.Wait()
		for range 3 {
			j := db.Journal(t)
			wg.Go(func() {
				for i := range 100 {
					if _, err := j.Append(t.Context(), record(fmt.Sprint("s", i%13), "x")); err != nil {
						t.Error(err)
					}
				}
			})
		}
		for !t.Failed() && storetest.Intact(t, reader) < 300 {
		}
	})
}
