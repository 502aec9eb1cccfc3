package tree

import (
	"bytes"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

func FuzzLeaf(f *testing.F) {
	f.Add([]byte("4:head7:order-11:24:4c6f17:1798231777.501473"))
	f.Add([]byte("4:head1:a1:10:9:-2.250000"))
	f.Fuzz(func(t *testing.T, b []byte) {
		if l, err := ParseHead(b); err == nil && LeafHash(&l) != tlog.RecordHash(b) {
			t.Errorf("it is read as %+v, which has another hash", l)
		}
		if fields := Fields(AppendField(AppendField(nil, b), "")); len(fields) != 2 || fields[0] != string(b) {
			t.Errorf("as a field, it is read back as %q", fields)
		}
	})
}

// FuzzCheckpoint requires that only what was signed opens.
func FuzzCheckpoint(f *testing.F) {
	secret, public, err := note.GenerateKey(bytes.NewReader(make([]byte, 32)), "example.com/journal/1")
	testenv.Must(f, err)
	signer, err := note.NewSigner(secret)
	testenv.Must(f, err)
	verifier, err := note.NewVerifier(public)
	testenv.Must(f, err)
	want, err := Sign(signer, 7, tlog.RecordHash(nil))
	testenv.Must(f, err)
	f.Add(want.Note)
	f.Add(bytes.ReplaceAll(want.Note, []byte("\n"), []byte(" \r\n")))
	f.Fuzz(func(t *testing.T, file []byte) {
		if c, err := Open(NormalizeText(file), verifier); err == nil && (c.Size != want.Size || c.Root != want.Root) {
			t.Errorf("it opens as %+v", c)
		}
		if _, c, err := Parse(file); err == nil && (c.Size < 0 || c.Size >= 1<<60) {
			t.Errorf("it has the size %d", c.Size)
		}
	})
}
