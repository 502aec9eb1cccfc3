package anchor_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/anchor/internal/tree"
	"github.com/sagalog/sagalog/internal/jsonl"
	"github.com/sagalog/sagalog/internal/store"
)

// The files in testdata stand for those that users keep for years. Never write them anew.
func fixture(t testing.TB, name string) []byte {
	t.Helper()
	file, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return file
}

func TestKeptKeyIsSavedAsItWas(t *testing.T) {
	t.Parallel()
	key, err := anchor.ReadKey("testdata/seal.key")
	must(t, err)
	dir := t.TempDir()
	must(t, key.Save(filepath.Join(dir, "seal.key")))
	for _, name := range []string{"seal.key", "seal.key.pub"} {
		if saved, err := os.ReadFile(filepath.Join(dir, name)); !bytes.Equal(saved, fixture(t, name)) {
			t.Errorf("%s differs: %q, %v", name, saved, err)
		}
	}
}

func TestKeptCheckpointsStillVouchForTheirJournal(t *testing.T) {
	const (
		hash1, hash2 = "3ea1602f0c882a79ecc4e338780deb95e77eff1f337fad1f4583c1979a02bf14", "4c6f6ef07a5ef3a836f39e79a260ed7d9e82ae0d8e3592c60a8dd12e1b442e6f"
		other        = "f126d145009f3cd9dad3b7bb50d6669f570b3bba42a580d7f737c19859b1f670"
	)
	each(t, func(t *testing.T, j *journal) {
		leaves := []store.Leaf{
			{Kind: "head", SagaID: "order-1", Seq: 1, Hash: hash1, Time: time.UnixMicro(1798231777436188)},
			{Kind: "head", SagaID: "order-2", Seq: 1, Hash: other, Time: time.UnixMicro(1798231777436188)},
			{Kind: "head", SagaID: "order-1", Seq: 2, Hash: hash2, Time: time.UnixMicro(1798231777501473)},
			{Kind: "erased", SagaID: "order-2", Seq: 1, Hash: other, Time: time.UnixMicro(1798231777505782), By: "root", Reason: "request 1187"},
		}
		if got := string(tree.AppendLeaf(nil, &leaves[3])); got != "6:erased7:order-21:164:"+other+"17:1798231777.5057824:root12:request 1187" {
			t.Errorf("the leaf of an erasure is %s", got)
		}
		var frontier tree.Frontier
		for i := range leaves {
			leaves[i].Index, leaves[i].Nodes = int64(i), frontier.Add(tree.LeafHash(&leaves[i]), nil)
		}
		signer, err := note.NewSigner(strings.TrimSpace(string(fixture(t, "seal.key"))))
		must(t, err)
		must(t, j.Store.Grow(t.Context(), store.Growth{Origin: signer.Name(), Leaves: leaves, Sign: func() ([]byte, error) {
			c, err := tree.Sign(signer, frontier.Size, frontier.Root())
			return c.Note, err
		}}))
		proof := fixture(t, "order-1.proof")
		r, saga := jsonl.NewReader(bytes.NewReader(proof[bytes.IndexByte(proof, '{'):]), jsonl.Export), make([]sagalog.Entry, 2)
		for i := range saga {
			saga[i], err = r.Next()
			must(t, err)
		}
		_, err = j.Journal(t).Import(t.Context(), saga)
		must(t, err)

		j.Key, err = anchor.ReadKey("testdata/seal.key")
		must(t, err)
		if r := j.With(anchor.Dir("testdata/checkpoints")).Expect(); r.ErasedCount != 1 || r.UnanchoredCount != 0 || r.Anchors[0].CheckpointCount != 3 {
			t.Errorf("got %+v", r)
		}
		if got := proofOf(t, j, "order-1"); got != string(proof) {
			t.Errorf("the proof is now\n%s", got)
		}
		must(t, os.MkdirAll(j.Dir, 0o700))
		j.Seal()
		if name := filepath.Base(checkpoints(t, j)[0]); !bytes.HasPrefix(fixture(t, "checkpoints/"+name), []byte(signer.Name()+"\n4\n")) {
			t.Errorf("the checkpoint is now named %s", name)
		}
	})
}

func FuzzKey(f *testing.F) {
	for _, name := range []string{"seal.key", "seal.key.pub"} {
		f.Add(fixture(f, name))
		f.Add(utf16(string(fixture(f, name))))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		public, badPublic := anchor.ParsePublicKey(file)
		if key, err := anchor.ParseKey(file); err == nil && badPublic == nil {
			t.Fatal("the file is both a secret and a public key")
		} else if err == nil {
			public = key.Public()
		} else if badPublic != nil {
			return
		}
		if again, err := anchor.ParsePublicKey([]byte(public.String())); err != nil || again.Origin() != public.Origin() {
			t.Errorf("%q is not read back: %v", public, err)
		}
	})
}

// FuzzProof requires that whatever passes says what the true proof says.
func FuzzProof(f *testing.F) {
	key, err := anchor.ReadPublicKey("testdata/seal.key.pub")
	must(f, err)
	v, proof := anchor.Verifier{Keys: []*anchor.PublicKey{key}}, fixture(f, "order-1.proof")
	want, err := v.VerifyProof(f.Context(), bytes.NewReader(proof), "")
	must(f, err)
	f.Add(proof)
	f.Add(utf16(string(proof)))
	f.Fuzz(func(t *testing.T, file []byte) {
		r, err := v.VerifyProof(t.Context(), bytes.NewReader(file), "")
		if r.Valid != (err == nil && len(r.Findings) == 0) {
			t.Fatalf("got %+v, %v", r, err)
		} else if !r.Valid {
			return
		}
		for line := range bytes.Lines(proof) {
			if !bytes.Contains(tree.NormalizeText(file), line) || !reflect.DeepEqual(r, want) {
				t.Fatalf("it passes without the line %q, as %+v", line, r)
			}
		}
	})
}
