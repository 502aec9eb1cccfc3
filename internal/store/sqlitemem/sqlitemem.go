// Package sqlitemem opens SQLite connections that have room for a largest entry.
package sqlitemem

import (
	"context"
	"math/bits"

	"github.com/ncruces/go-sqlite3"
)

// Open is [sqlite3.Open] with a higher ceiling on memory. The driver's own is
// too low for the copies that SQLite makes of 64 MiB. Only what is used counts.
func Open(name string) (*sqlite3.Conn, error) {
	ceiling := int64(1 << 30)
	if bits.UintSize < 64 {
		ceiling = 256 << 20
	}
	return sqlite3.OpenContext(sqlite3.WithMaxMemory(context.Background(), ceiling), name)
}
