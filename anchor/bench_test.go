package anchor_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/test/anchortest"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

// fill stores the sagas numbered from up to to, each with so many entries of 255 bytes.
func fill(b *testing.B, s sagalog.Store, from, to, entries int) {
	input := bytes.Repeat([]byte("x"), 255)
	var batch store.Batch
	for saga := from; saga < to; saga++ {
		var head chain.Head
		for range entries {
			e := &chain.Entry{SagaID: fmt.Sprintf("saga-%012d", saga), ToolName: "charge", Phase: "INTENT", Input: input, Time: time.Unix(1.8e9, 0)}
			head.Link(e)
			batch.Entries = append(batch.Entries, store.NewRow{Entry: e})
		}
		if len(batch.Entries) >= 10_000 || saga == to-1 {
			must(b, s.Insert(b.Context(), batch))
			batch.Entries = nil
		}
	}
}

// BenchmarkSeal seals a few new sagas, in journals of very different sizes.
func BenchmarkSeal(b *testing.B) {
	for _, kind := range storetest.Kinds {
		for _, old := range []int{1000, 300_000} {
			b.Run(fmt.Sprintf("%s/old=%d", kind, old), func(b *testing.B) {
				j, sagas := anchortest.New(b, storetest.New(b, kind)), old
				fill(b, j.Store, 0, old, 1)
				j.Seal()
				for _, fresh := range []int{100, 1000} {
					b.Run(fmt.Sprintf("new=%d", fresh), func(b *testing.B) {
						for b.Loop() {
							b.StopTimer()
							fill(b, j.Store, sagas, sagas+fresh, 10)
							sagas += fresh
							b.StartTimer()
							if seal, err := j.Sealer().Seal(b.Context()); err != nil || seal.Added != int64(fresh) {
								b.Fatal(seal, err)
							}
						}
					})
				}
			})
		}
	}
}

// BenchmarkVerify reports the speed of an anchored check, and its process's peak memory.
func BenchmarkVerify(b *testing.B) {
	for _, kind := range storetest.Kinds {
		for _, shape := range []struct{ sagas, entries int }{{100_000, 10}, {1_000_000, 1}} {
			b.Run(fmt.Sprintf("%s/sagas=%d/entries=%d", kind, shape.sagas, shape.entries), func(b *testing.B) {
				db, key, dir := storetest.New(b, kind), anchortest.NewKey(b, anchortest.Origin), anchor.Dir(b.TempDir())
				writer, err := storetest.Open(b.Context(), db.Location)
				must(b, err)
				fill(b, writer, 0, shape.sagas, shape.entries)
				_, err = anchor.NewSealer(writer, key, dir).Seal(b.Context())
				must(b, err)
				must(b, writer.Close())

				defer testenv.WatchMemory(b)()
				v := anchor.Verifier{Store: db.Store(b), Keys: []*anchor.PublicKey{key.Public()}, Anchors: []anchor.Anchor{dir}}
				want := int64(shape.sagas * shape.entries)
				for b.Loop() {
					if r, err := v.Verify(b.Context(), sagalog.VerifyOptions{}); !r.Valid || r.EntryCount != want || r.UnanchoredCount != 0 {
						b.Fatal(r, err)
					}
				}
				b.ReportMetric(float64(want)*float64(b.N)/b.Elapsed().Seconds(), "entries/s")
			})
		}
	}
}

// BenchmarkResume resumes a sealed saga of ten calls, up to the approval that it waits
// for, in anchored journals of very different sizes. Each time the saga is read from
// the database, and is held against its leaves and the newest checkpoint.
func BenchmarkResume(b *testing.B) {
	echo := sagalog.NewTool("echo", func(_ context.Context, n int) (int, error) { return n, nil }).
		NeedsApprovalIf(time.Hour, func(n int) bool { return n == 10 })
	body := func(ctx context.Context) (err error) {
		for n := 0; err == nil; n++ {
			_, err = echo.Call(ctx, n)
		}
		return err
	}
	for _, kind := range storetest.Kinds {
		for _, others := range []int{100, 10_000, 300_000} {
			b.Run(fmt.Sprintf("%s/others=%d", kind, others), func(b *testing.B) {
				j := anchortest.New(b, storetest.New(b, kind))
				resume := func(journal *sagalog.Journal) error {
					if err := journal.Run(b.Context(), "resumed", body); !errors.Is(err, sagalog.ErrWaiting) {
						return errors.Join(errors.New("the saga does not wait"), err)
					}
					return nil
				}
				// The saga's leaf is in the middle of the tree, where its proof is longest.
				fill(b, j.Store, 0, others/2, 1)
				j.Seal()
				j.Use(resume)
				j.Seal()
				fill(b, j.Store, others/2, others, 1)
				j.Seal()

				b.ReportAllocs()
				began := testenv.ProcessorTime(b)
				for b.Loop() {
					j.Use(resume) // a new journal has read nothing yet
				}
				b.ReportMetric(float64(testenv.ProcessorTime(b)-began)/float64(b.N), "cpu-ns/op")
			})
		}
	}
}
