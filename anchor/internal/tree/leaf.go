// Package tree is the Merkle tree of anchoring (RFC 6962): its leaves, its
// signed checkpoints, the checks that tie a database's copy to them, and the
// anchors that keep the checkpoints.
package tree

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"strconv"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/sagalog/sagalog/internal/store"
)

// AppendLeaf appends the bytes of a leaf to b: kind, saga id, seq, hash and
// time, and for an erasure who and why, each written as a field of an entry is.
func AppendLeaf(b []byte, l *store.Leaf) []byte {
	var digits [32]byte
	b = AppendField(b, l.Kind)
	b = AppendField(b, l.SagaID)
	b = AppendField(b, strconv.AppendInt(digits[:0], l.Seq, 10))
	b = AppendField(b, l.Hash)
	// Adding 1e6 pads the microseconds to six digits. The point then replaces the leading 1.
	stamp := strconv.AppendInt(strconv.AppendInt(digits[:0], l.Time.Unix(), 10), int64(1e6+l.Time.Nanosecond()/1e3), 10)
	stamp[len(stamp)-7] = '.'
	b = AppendField(b, stamp)
	// A head has no By or Reason. If its row has one, the hash must show that.
	if l.Kind != store.LeafHead || l.By != "" || l.Reason != "" {
		b = AppendField(AppendField(b, l.By), l.Reason)
	}
	return b
}

// LeafHash returns the hash of a leaf in the tree.
func LeafHash(l *store.Leaf) tlog.Hash {
	var buf [256]byte // its first byte is the 0 that RFC 6962 puts before a leaf
	return sha256.Sum256(AppendLeaf(buf[:1], l))
}

// ParseHead reads the bytes of a leaf of kind head.
func ParseHead(b []byte) (store.Leaf, error) {
	malformed := errors.New("it is not the leaf of a saga's head")
	f := Fields(b)
	if len(f) != 5 || f[0] != store.LeafHead || len(f[4]) < 8 {
		return store.Leaf{}, malformed
	}
	// The comparison at the end catches a number that does not parse.
	seq, _ := strconv.ParseInt(f[2], 10, 64)
	seconds, _ := strconv.ParseInt(f[4][:len(f[4])-7], 10, 64)
	micros, _ := strconv.ParseInt(f[4][len(f[4])-6:], 10, 64)
	l := store.Leaf{Kind: f[0], SagaID: f[1], Seq: seq, Hash: f[3], Time: time.Unix(seconds, micros*1e3).UTC()}
	if !bytes.Equal(AppendLeaf(nil, &l), b) {
		return store.Leaf{}, malformed
	}
	return l, nil
}

// AppendField appends <byte length in decimal>:<bytes>.
func AppendField[S string | []byte](b []byte, field S) []byte {
	return append(append(strconv.AppendInt(b, int64(len(field)), 10), ':'), field...)
}

// Fields returns the fields at the start of b that are well-formed.
func Fields(b []byte) (fields []string) {
	for {
		length, rest, found := bytes.Cut(b, []byte(":"))
		n, err := strconv.Atoi(string(length))
		if !found || err != nil || n < 0 || n > len(rest) {
			return fields
		}
		fields, b = append(fields, string(rest[:n])), rest[n:]
	}
}
