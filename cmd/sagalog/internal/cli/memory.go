package cli

import (
	"os"
	"runtime/debug"
)

// Near these sizes of the heap the collector runs early. Left alone, it lets the garbage of large
// messages double a process's memory.
const (
	serverHeap = 600 << 20
	proxyHeap  = 128 << 20
)

// limitHeap sets a soft limit, unless the person has set one.
func limitHeap(size int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(size)
	}
}
