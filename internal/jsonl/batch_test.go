package jsonl

import (
	"context"
	"errors"
	"io"
	"iter"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestALivePipeIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // a read that waits is a deadlock here
		out, in := io.Pipe()
		defer in.Close()
		ctx, cancel := context.WithCancel(t.Context())
		next, stop := iter.Pull2(Batches(ctx, NewReader(out, Records)))
		defer stop()
		for i, line := range []string{record, "\n" + `{"sagaId":"s","phase":"X","input":"\ud83c"}`, "\n" + `{"sagaId":"s","phase":"X","input":5}`} {
			go func() { _, _ = io.WriteString(in, line) }()
			lines, err, _ := next()
			testenv.Must(t, err)
			if len(lines) != 1 || lines[0].Number != i+1 {
				t.Fatalf("got %v, want line %d", lines, i+1)
			}
		}
		cancel()
		if _, err, _ := next(); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "after line 3") {
			t.Errorf("got %v", err)
		}
	})
}

func TestReadingAheadIsBoundedAndKeepsTheLinesBeforeABadOne(t *testing.T) {
	large := `{"sagaId":"s","phase":"X","input":"` + strings.Repeat("x", batchBytes/4) + `"}`
	for line, most := range map[string]int{record: batchLines, large: 4} {
		synctest.Test(t, func(t *testing.T) {
			total, seen, largest := 2*most+1, 0, 0
			var last error
			for lines, err := range Batches(t.Context(), NewReader(strings.NewReader(strings.Repeat(line+"\n", total)+"oops\n"+record), Records)) {
				synctest.Wait() // until the reader is as far ahead as it will go
				for _, l := range lines {
					if seen++; l.Number != seen {
						t.Fatalf("got line %d in place %d", l.Number, seen)
					}
				}
				largest, last = max(largest, len(lines)), err
			}
			if seen != total || largest != most || last == nil || !strings.Contains(last.Error(), "not JSON") {
				t.Errorf("got %d of %d lines, at most %d at once, and %v", seen, total, largest, last)
			}
		})
	}
}
