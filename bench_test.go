package sagalog_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/redact"
	"github.com/sagalog/sagalog/internal/store/keyring"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

var echo = sagalog.NewTool("echo", func(_ context.Context, n int) (int, error) { return n, nil }).
	Undo(func(context.Context, int, int) error { return nil })

// BenchmarkCall times the last tenth of the calls of a short and of a long saga.
func BenchmarkCall(b *testing.B) {
	for _, kind := range storetest.Kinds {
		for _, length := range []int{10, 10_000} {
			b.Run(fmt.Sprintf("%s/calls=%d", kind, length), func(b *testing.B) {
				w := &watched{Store: storetest.New(b, kind).Store(b)}
				j := storetest.Journal(b, w)
				var spent time.Duration
				var calls, inserts, reads int64
				for id := 0; b.Loop(); id++ {
					must(b, j.Run(b.Context(), fmt.Sprint(id), func(ctx context.Context) (err error) {
						for n := 0; n < length && err == nil; n++ {
							began, i, r := time.Now(), w.inserts.Load(), w.reads.Load()
							if _, err = echo.Call(ctx, n); n >= length*9/10 {
								spent, calls = spent+time.Since(began), calls+1
								inserts, reads = inserts+w.inserts.Load()-i, reads+w.reads.Load()-r
							}
						}
						return err
					}))
				}
				b.ReportMetric(float64(spent.Nanoseconds())/float64(calls), "ns/op")
				b.ReportMetric(float64(inserts)/float64(calls), "appends/op")
				b.ReportMetric(float64(reads)/float64(calls), "reads/op")
			})
		}
	}
}

// BenchmarkBesideFinishedSagas lists ten pending approvals, and polls with nothing due.
func BenchmarkBesideFinishedSagas(b *testing.B) {
	gated := echo.NeedsApproval(time.Hour)
	for _, kind := range storetest.Kinds {
		j, finished := storetest.New(b, kind).Journal(b), 0
		for n := range 10 {
			err := j.Run(b.Context(), fmt.Sprint("waiting-", n), func(ctx context.Context) error { _, err := gated.Call(ctx, n); return err })
			if !errors.Is(err, sagalog.ErrWaiting) {
				b.Fatal(err)
			}
		}
		for _, size := range []int{100, 100_000} {
			var agents errgroup.Group
			for agents.SetLimit(256); finished < size; finished++ {
				id := fmt.Sprintf("done-%07d", finished)
				agents.Go(func() error { return j.Run(b.Context(), id, func(context.Context) error { return nil }) })
			}
			must(b, agents.Wait())
			b.Run(fmt.Sprintf("%s/approvals/finished=%d", kind, size), func(b *testing.B) {
				for b.Loop() {
					if n := len(storetest.Collect(b, j.Approvals(b.Context()))); n != 10 {
						b.Fatalf("%d approvals", n)
					}
				}
			})
			b.Run(fmt.Sprintf("%s/poll/finished=%d", kind, size), func(b *testing.B) {
				for b.Loop() {
					must(b, j.WorkOnce(b.Context()))
				}
			})
		}
	}
}

// BenchmarkSafeguards compares the processor time of a call with that of the MACs on its two
// entries, and of the search for secrets in an input and a result of about 255 bytes.
// It counts this process alone, so on PostgreSQL the true share is smaller.
// Calls that share their commits are the cheapest, and give these their largest share.
func BenchmarkSafeguards(b *testing.B) {
	const callsPerSaga, entriesPerCall, macs, searches = 100, 2, 500_000, 100_000
	order := []byte(`{"customer":"cus_8812","email":"ana@example.com","amount":1800,"currency":"EUR","url":"https://shop.example/orders/42",` +
		`"items":[{"sku":"lamp-7","count":2}],"note":"Please leave the parcel with the neighbour if nobody is at home, and send a message."}`)
	for _, kind := range storetest.Kinds {
		for _, sagas := range []int{1, 64} {
			b.Run(fmt.Sprintf("%s/sagas=%d", kind, sagas), func(b *testing.B) {
				s := storetest.New(b, kind).Store(b)
				j := storetest.Journal(b, s)
				keys, err := s.Shared().Keyring.ForWriting(b.Context())
				must(b, err)

				began := testenv.ProcessorTime(b)
				for round := 0; b.Loop(); round++ {
					var agents errgroup.Group
					for agent := range sagas {
						agents.Go(func() error {
							return j.Run(b.Context(), fmt.Sprint(round, "-", agent), func(ctx context.Context) (err error) {
								for n := 0; n < callsPerSaga && err == nil; n++ {
									_, err = echo.Call(ctx, n)
								}
								return err
							})
						})
					}
					must(b, agents.Wait())
				}
				perCall := float64(testenv.ProcessorTime(b)-began) / float64(b.N*sagas*callsPerSaga)

				began = testenv.ProcessorTime(b)
				for range macs {
					keys.Sign(keyring.Live, chain.Genesis)
				}
				perCallInMACs := float64(testenv.ProcessorTime(b)-began) / macs * entriesPerCall

				began = testenv.ProcessorTime(b)
				for range searches {
					var call redact.Call
					call.Input(order)
					call.Output(order)
				}
				perCallInSearches := float64(testenv.ProcessorTime(b)-began) / searches
				b.ReportMetric(100*perCallInSearches/perCall, "search-%")
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(perCall, "cpu-ns/call")
				b.ReportMetric(perCallInMACs, "mac-ns/call")
				b.ReportMetric(100*perCallInMACs/perCall, "mac-%")
			})
		}
	}
}
