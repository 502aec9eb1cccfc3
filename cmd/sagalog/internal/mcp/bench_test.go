package mcp_test

import (
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

// BenchmarkCall takes turns between a call straight to a server, the same call
// through the proxy, and two durable appends. It reports their medians, and what
// the proxy adds as a multiple of the two appends.
func BenchmarkCall(b *testing.B) {
	for _, kind := range storetest.Kinds {
		b.Run(kind, func(b *testing.B) {
			w := worldOn(b, storetest.New(b, kind))
			server := reference(b, "everything", "stdio")
			direct := w.connectTo(newClient(nil), exec.Command(server[0], server[1:]...))
			proxied := w.connect(newClient(nil), server)
			journal := worldOn(b, storetest.New(b, kind)).db.Journal(b)
			message := fmt.Sprintf("%0255d", 0)
			steps := []func(){
				func() { direct.call("echo", object{"message": message}) },
				func() { proxied.call("echo", object{"message": message}) },
				func() {
					for _, phase := range []string{"INTENT", "EXECUTED"} {
						_, err := journal.Append(b.Context(), sagalog.Record{SagaID: "s", ToolName: "echo", Phase: phase, Input: []byte(message)})
						testenv.Must(b, err)
					}
				},
			}
			for range 300 { // until Node has compiled the server's code
				steps[0]()
				steps[1]()
			}
			var times [3][]time.Duration
			for b.Loop() {
				for i, step := range steps {
					began := time.Now()
					step()
					times[i] = append(times[i], time.Since(began))
				}
			}
			var median [3]float64
			for i, unit := range []string{"direct-µs", "proxied-µs", "two-appends-µs"} {
				slices.Sort(times[i])
				median[i] = float64(times[i][len(times[i])/2].Microseconds())
				b.ReportMetric(median[i], unit)
			}
			b.ReportMetric((median[1]-median[0])/median[2], "added/two-appends")
			b.ReportMetric(0, "ns/op")
		})
	}
}
