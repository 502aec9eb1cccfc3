package importer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

func saga(id string, inputs ...string) (entries []chain.Entry) {
	var head chain.Head
	for _, input := range inputs {
		e := chain.Entry{SagaID: id, Phase: "X", Input: []byte(input), Time: time.UnixMicro(-1)}
		head.Link(&e)
		entries = append(entries, e)
	}
	return entries
}

// tooLarge returns a saga that does not fit into a spool's memory.
func tooLarge() []chain.Entry {
	return saga("s", slices.Repeat([]string{string(make([]byte, 4<<20))}, 10)...)
}

func filled(t *testing.T, entries ...[]chain.Entry) *Spool {
	t.Helper()
	s, err := NewSpool()
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, s.Close()) })
	for _, e := range slices.Concat(entries...) {
		testenv.Must(t, s.Add(&e))
	}
	return s
}

// wantSagas takes each saga as "id count kept" and, if it is damaged, "kind seq".
func wantSagas(t *testing.T, s *Spool, want ...string) {
	t.Helper()
	var got []string
	for saga, err := range s.Sagas(t.Context(), true) {
		testenv.Must(t, err)
		line := fmt.Sprint(saga.ID, " ", saga.Count, len(saga.Entries))
		if f := saga.Finding; f != nil {
			line += fmt.Sprintf(" %s %d", f.Kind, f.Seq)
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEntriesMayComeInAnyOrderAndMoreThanOnce(t *testing.T) {
	a, b := saga("a", "1", "", "\x00\xff"), saga("a\x00b", "1", "2")
	wantSagas(t, filled(t, b[1:], a[2:], b, a[:2], a), "a 3 3", "a\x00b 2 2")
}

func TestASecondEntryAtOneSeqIsAFindingInEitherOrder(t *testing.T) {
	good, forged := saga("s", "1", "2"), saga("s", "1", "2")
	forged[1].Input = []byte("under the same hash")
	for _, other := range [][]chain.Entry{saga("s", "1", "another history"), forged} {
		wantSagas(t, filled(t, good, other, saga("t", "1")), "s 3 0 edited 2", "t 1 1")
		wantSagas(t, filled(t, other, good), "s 3 0 edited 2")
	}
}

func TestTruncateForgetsWhatCameLast(t *testing.T) {
	s := filled(t, saga("z", "1", "2"))
	for range 2 {
		before := s.Len()
		testenv.Must(t, s.Add(&saga("a", "1")[0]))
		testenv.Must(t, s.Truncate(before))
	}
	wantSagas(t, s, "z 2 2")
}

func TestMoreThanFitsInMemoryLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	wantSagas(t, filled(t, tooLarge()), "s 10 10")
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the temporary folder holds %v, %v", left, err)
	}
}

func TestAFailureToWriteIsNeverAFinding(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not read TMPDIR")
	}
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	s := filled(t, saga("a", "1"))
	var err error
	for _, e := range tooLarge() {
		err = s.Add(&e)
	}
	if err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("got %v", err)
	}
	testenv.Must(t, s.Truncate(1))
	for saga, err := range s.Sagas(t.Context(), false) {
		if err == nil {
			t.Errorf("got %+v", saga)
		}
	}
}

func TestACancelledCheckIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range filled(t, saga("a", "1"), saga("b", "1", "2")).Sagas(ctx, false) {
		cancel()
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("got %v", last)
	}
}
