package anchor_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/internal/test/anchortest"
	"github.com/sagalog/sagalog/internal/test/storetest"
)

func proofOf(t *testing.T, j *journal, saga string) string {
	t.Helper()
	var out strings.Builder
	_, err := anchor.Prove(t.Context(), j.Store, &out, saga, "")
	must(t, err)
	return out.String()
}

// offline checks a proof with the public key alone.
func offline(t *testing.T, key *anchor.Key, file []byte) (anchor.Report, error) {
	v := anchor.Verifier{Keys: []*anchor.PublicKey{key.Public()}}
	return v.VerifyProof(t.Context(), bytes.NewReader(file), "")
}

func TestProofIsCheckedWithThePublicKeyAlone(t *testing.T) {
	each(t, func(t *testing.T, j *journal) {
		j.Append(3, "first", "order/ü 7", "third")
		j.Seal()
		j.Append(1100, "order/ü 7")
		j.Seal()
		j.Append(2, "order/ü 7")

		var out strings.Builder
		p, err := anchor.Prove(t.Context(), j.Store, &out, "order/ü 7", "")
		if must(t, err); p != (anchor.Proof{SagaID: "order/ü 7", EntryCount: 1103, Origin: anchortest.Origin, SealedAt: j.Expect().LastSeal, LeftOut: 2}) {
			t.Errorf("got %+v", p)
		}
		if strings.Contains(out.String(), "first") || strings.Contains(out.String(), "third") {
			t.Error("the proof shows another saga")
		}
		r, err := offline(t, j.Key, []byte(out.String()))
		if must(t, err); !r.Valid || !r.Anchored || r.EntryCount != 1103 || r.LastSeal != p.SealedAt || r.Proofs[0].SagaID != p.SagaID {
			t.Errorf("got %+v", r)
		}
		for name, file := range spellings(proofOf(t, j, "third")) {
			if r, err := offline(t, j.Key, file); !r.Valid || r.EntryCount != 3 {
				t.Errorf("%s: %+v, %v", name, r, err)
			}
		}
	})
}

func TestNoByteOfAProofCanChange(t *testing.T) {
	t.Parallel()
	j := anchortest.New(t, storetest.New(t, "sqlite"))
	j.Append(1, "a", "b", "c")
	j.Use(func(journal *sagalog.Journal) error {
		_, err := journal.Append(t.Context(), sagalog.Record{SagaID: "b", Phase: "NOTE", Input: []byte("é\x1b\""), Payload: []byte{0xff}})
		return err
	})
	j.Seal()
	file := []byte(proofOf(t, j, "b"))
	for i, was := range file {
		changes := [][]byte{{was ^ 1}, {was ^ 2}, {was ^ 0x20}}
		if was != '\n' { // blank lines are no evidence
			changes = append(changes, nil, []byte{was, was})
		}
		for _, change := range changes {
			if r, _ := offline(t, j.Key, slices.Concat(file[:i], change, file[i+1:])); r.Valid {
				t.Errorf("passes with %q for byte %d, after %q", change, i, file[max(0, i-20):i])
			}
		}
	}
}

func TestProofWithOtherEntriesHasAFinding(t *testing.T) {
	t.Parallel()
	j := anchortest.New(t, storetest.New(t, "sqlite"))
	j.Append(3, "a", "b")
	j.Seal()
	head, _, _ := strings.Cut(proofOf(t, j, "a"), "{")
	entries := func(j *journal, saga string) []string {
		_, lines, _ := strings.Cut(proofOf(t, j, saga), "{")
		return strings.SplitAfter("{"+lines, "\n")
	}
	j.Append(1, "a")
	j.Seal()
	a, b := entries(j, "a"), entries(j, "b")
	j.Rewrite("a", 2)
	j.DropTree()
	j.Elsewhere().Seal()
	forged := entries(j, "a")

	for _, c := range []struct {
		want  string
		lines []string
	}{
		{"deleted a 1", nil},
		{"truncated a 3", a[:2]},
		{"missing a 2", []string{a[0], a[2]}},
		{"edited a 4", a}, // a later entry, which this leaf does not cover
		{"edited a 4", append(a[:3:3], b...)},
		{"edited a 1", b},
		{"edited a 2", []string{a[0], strings.Replace(a[1], "pay", "rob", 1), a[2]}},
		{"rewritten a 3", forged[:3]},
	} {
		r, err := offline(t, j.Key, []byte(head+strings.Join(c.lines, "")))
		if must(t, err); r.Valid || !slices.Equal(anchortest.Brief(r.Findings...), []string{c.want}) {
			t.Errorf("want %s, got %+v", c.want, r.Findings)
		}
	}

	_, err := offline(t, j.Key, []byte(strings.Join(a, "")))
	wantIs(t, err, anchor.ErrNoProof)
	_, err = offline(t, j.Key, nil)
	wantIs(t, err, anchor.ErrNoProof)
	whole := head + strings.Join(a[:3], "")
	_, err = offline(t, anchortest.NewKey(t, anchortest.Origin), []byte(whole))
	wantFailure(t, err, "not signed by the given key")
	_, err = offline(t, j.Key, []byte(whole+whole))
	wantFailure(t, err, "second proof")
	_, err = offline(t, j.Key, []byte(strings.Replace(whole, "—", "ΓÇö", 1)))
	wantFailure(t, err, "UTF-8")
	_, err = j.Verifier().VerifyProof(t.Context(), strings.NewReader(whole), "b")
	wantFailure(t, err, `a proof of saga "a"`)
}

func TestProofIsHeldAgainstAnAnchorIfOneIsGiven(t *testing.T) {
	t.Parallel()
	j := anchortest.New(t, storetest.New(t, "sqlite"))
	j.Append(3, "a")
	j.Seal()
	check := func() (anchor.Report, error) {
		return j.Verifier().VerifyProof(t.Context(), strings.NewReader(proofOf(t, j, "a")), "")
	}
	if r, err := check(); !r.Valid {
		t.Fatalf("got %+v, %v", r, err)
	}

	j.Rewrite("a", 1)
	j.DropTree()
	thief := j.Elsewhere()
	thief.Seal()
	if r, err := check(); !slices.Equal(anchortest.Brief(r.Findings...), []string{"log"}) {
		t.Errorf("got %+v, %v", r, err)
	}
	j.Append(1, "a")
	thief.Seal()
	_, err := check()
	wantFailure(t, err, "does not hold the proof's checkpoint")
}

func TestProveWritesNothingThatWouldNotPass(t *testing.T) {
	each(t, func(t *testing.T, j *journal) {
		anchored(j)
		j.Append(1, "new")
		prove := func(saga, origin string) error {
			var out bytes.Buffer
			_, err := anchor.Prove(t.Context(), j.Store, &out, saga, origin)
			if out.Len() > 0 {
				t.Errorf("wrote a proof of %s", saga)
			}
			return err
		}
		wantIs(t, prove("nobody", ""), sagalog.ErrUnknownSaga)
		wantIs(t, prove("no\x00body", ""), sagalog.ErrUnknownSaga)
		wantIs(t, prove("new", ""), anchor.ErrNotSealed)
		wantIs(t, prove("a", "another/tree"), anchor.ErrNotSealed)
		j.Tamper("DELETE FROM sagalog_entries WHERE saga_id = 'a' AND seq = 5")
		wantFinding(t, prove("a", ""), anchor.Truncated)
		j.Rewrite("b", 5)
		wantFinding(t, prove("b", ""), anchor.Rewritten)
		j.Tamper("UPDATE sagalog_leaves SET hash = (SELECT hash FROM sagalog_entries WHERE saga_id = 'b' AND seq = 5) WHERE idx = 4")
		wantFinding(t, prove("b", ""), anchor.Log)
	})
}
