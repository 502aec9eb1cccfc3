package server_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

// BenchmarkPeakMemory sends the binary sixteen bodies of 30 MiB and eight of 99 MiB at once, and
// small calls meanwhile. It sends a body again after a 503. The policy reads args.amount.
func BenchmarkPeakMemory(b *testing.B) {
	const call = `{"toolName":"wire","input":{"amount":1,"rows":%s}}`
	text := func(size int) string { return `"` + strings.Repeat("x", size) + `"` }
	for _, c := range []struct {
		name, route, format string
		value               func(size int) string
	}{
		{"text", "/calls", call, text},
		{"objects", "/calls", call, func(size int) string { return "[" + strings.Repeat(`{"a":1},`, size/8) + "0]" }},
		{"names", "/calls", call, func(size int) string {
			var object strings.Builder
			for i := 0; object.Len() < size; i++ {
				fmt.Fprintf(&object, `"%x":0,`, i)
			}
			return "{" + object.String() + `"":0}`
		}},
		{"outcomes", "/calls/2/outcome", `{"attempt":1,"outcome":"done","result":%s}`, text},
		{"appends", "-recorded/entries", `{"phase":"NOTE","payload":%s}`, text},
	} {
		b.Run(c.name, func(b *testing.B) {
			bodies := slices.Concat(
				slices.Repeat([]string{fmt.Sprintf(c.format, c.value(30<<20))}, 16),
				slices.Repeat([]string{fmt.Sprintf(c.format, c.value(99<<20))}, 8))
			tokens := newClient(b)
			p, client := serve(tokens, storetest.New(b, "sqlite"), "--tokens", tokens.tokensFile, "--policy", writeFile(b, "policy.yaml", "tools: {wire: {approve: args.amount > 500}}"))
			var (
				busy  atomic.Int64
				small []time.Duration
			)
			for b.Loop() {
				var left atomic.Int64
				left.Store(int64(len(bodies)))
				var senders sync.WaitGroup
				for i, body := range bodies {
					k := client.begin(fmt.Sprint(len(small), "-", i))
					k.post(agent, "/calls", `{"toolName":"read"}`).want(200)
					senders.Go(func() {
						defer left.Add(-1)
						busy.Add(sendUntilTaken(k, c.route, body))
					})
				}
				for k := client.begin(fmt.Sprint("small-", len(small))); left.Load() > 0; time.Sleep(50 * time.Millisecond) {
					began := time.Now()
					k.post(agent, "/calls", `{"toolName":"read"}`).want(200)
					small = append(small, time.Since(began))
				}
				senders.Wait()
			}
			slices.Sort(small)
			b.ReportMetric(testenv.PeakMemoryOf(p.cmd.Process.Pid), "peak-MiB")
			b.ReportMetric(float64(busy.Load()), "503s")
			b.ReportMetric(float64(small[len(small)/2].Milliseconds()), "small-median-ms")
			b.ReportMetric(float64(small[len(small)-1].Milliseconds()), "small-max-ms")
		})
	}
}

// sendUntilTaken returns how many times the server was busy.
func sendUntilTaken(k task, route, body string) (busy int64) {
	for ; ; busy++ {
		got, err := k.try(agent, "POST "+k.path+route, body)
		if got.status == 503 {
			continue
		}
		refusedForSize := got.status == 400 && (len(body) > 32<<20 || strings.Contains(got.body, "more members than the limit"))
		if err != nil || got.status >= 300 && !refusedForSize {
			k.t.Errorf("status %d, %v: %.200s", got.status, err, got.body)
		}
		return busy
	}
}
