package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestMain(m *testing.M) { storetest.Main(m, map[string]testenv.Child{"writer": writer}) }

var must = testenv.Must

// writer waits for its input to end, opens a journal, and appends to one saga
// from four goroutines. It prints the seq and input of each acknowledged entry.
func writer(args []string) error {
	location, saga, name := args[0], args[1], args[2]
	each, err := strconv.Atoi(args[3])
	if err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	ctx := context.Background()
	s, err := storetest.Open(ctx, location)
	if err != nil {
		return err
	}
	j := sagalog.New(s)
	var g errgroup.Group
	for n := range 4 {
		g.Go(func() error {
			for i := range each {
				e, err := j.Append(ctx, record(saga, fmt.Sprintf("%s-%d-%d", name, n, i)))
				if err != nil {
					return err
				}
				fmt.Printf("%d %s\n", e.Seq, e.Input)
			}
			return nil
		})
	}
	return errors.Join(g.Wait(), j.Close())
}

func record(saga, input string) sagalog.Record {
	return sagalog.Record{SagaID: saga, ToolName: "tool", Phase: "INTENT", Input: []byte(input)}
}

// fill appends n entries to each saga.
func fill(t testing.TB, j *sagalog.Journal, n int, sagas ...string) {
	t.Helper()
	var records []sagalog.Record
	for i := range n {
		for _, saga := range sagas {
			records = append(records, record(saga, fmt.Sprintf("%s input %d", saga, i+1)))
		}
	}
	_, err := j.AppendAll(t.Context(), records)
	must(t, err)
}

func sameEntry(a, b sagalog.Entry) bool {
	return a.SagaID == b.SagaID && a.Seq == b.Seq && a.ToolName == b.ToolName && a.Phase == b.Phase &&
		bytes.Equal(a.Input, b.Input) && bytes.Equal(a.Payload, b.Payload) && a.Time.Equal(b.Time) && a.Hash == b.Hash
}

// timesStored counts the entries by their input.
func timesStored(t *testing.T, j *sagalog.Journal) map[string]int {
	t.Helper()
	storetest.Intact(t, j)
	count := map[string]int{}
	for _, e := range storetest.Collect(t, j.All(t.Context())) {
		count[string(e.Input)]++
	}
	return count
}

func firstError[T any](seq func(func(T, error) bool)) error {
	for _, err := range seq {
		if err != nil {
			return err
		}
	}
	return nil
}
