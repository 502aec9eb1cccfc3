package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"time"

	"github.com/sagalog/sagalog/chain"
)

// preimage returns the bytes that are hashed for e.
func preimage(prev string, e *chain.Entry) (b []byte) {
	stamp := fmt.Sprintf("%d.%06d", e.Time.Unix(), e.Time.Nanosecond()/1000)
	for _, field := range []string{prev, e.SagaID, strconv.FormatInt(e.Seq, 10), e.ToolName, e.Phase, string(e.Input), string(e.Payload), stamp} {
		b = fmt.Appendf(b, "%d:%s", len(field), field)
	}
	return b
}

// sagaBytes is how much a check hashes for the entries of one saga. Its leaves
// and the tree, which a check also hashes, do not count.
func sagaBytes() (n int64) {
	for i := range entriesPerSaga {
		e := naiveEntry(chain.Head{Seq: int64(i), Hash: chain.Genesis}, record(newID(), i))
		n += int64(len(preimage(chain.Genesis, &e)))
	}
	return n
}

func megabytes(n int64, took time.Duration) float64 { return float64(n) / 1e6 / took.Seconds() }

// bareHashing is SHA-256 on one core and nothing else: on messages as long as an
// entry's, or on a stream, which avoids the padding block of each message.
func bareHashing(stream bool, window time.Duration) side {
	size := sagaBytes() / entriesPerSaga
	if stream {
		size = 64 << 10
	}
	return side{fmt.Sprintf("one core, messages of %d bytes", size), func(ctx context.Context) (sample, error) {
		message, start, hashed := make([]byte, size), time.Now(), int64(0)
		for hashed == 0 || time.Since(start) < window {
			for range 256 {
				sum := sha256.Sum256(message)
				message[0] = sum[0]
				hashed += size
			}
		}
		return sample{rate: megabytes(hashed, time.Since(start))}, ctx.Err()
	}}
}
