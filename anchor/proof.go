package anchor

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/transparency-dev/formats/proof"
	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/anchor/internal/tree"
	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/jsonl"
	"github.com/sagalog/sagalog/internal/store"
)

const (
	proofHeader = "c2sp.org/tlog-proof@v1"
	// maxLine has room for an input and a payload in which every byte is escaped.
	maxLine = 2*6*chain.MaxData + 64<<10
)

// ErrNoProof is returned by [Verifier.VerifyProof] for a file that is not a proof.
var ErrNoProof = errors.New("it holds no proof, so nothing ties it to the key")

// VerifyProof checks a file that [Prove] wrote. It uses no Store and needs no
// Anchors. If there are any, each must hold the proof's checkpoint. If sagaID
// is not empty, the proof must be of that saga.
//
// A valid proof shows that the saga had these entries, in this order, when it
// was sealed at LastSeal. Only [Verifier.Verify] rules out later entries, or
// another history sealed under the same id.
//
// Damage is reported in the findings. A file that cannot be read, or is signed
// by none of the keys, is an error.
func (v *Verifier) VerifyProof(ctx context.Context, file io.Reader, sagaID string) (Report, error) {
	r := Report{Report: sagalog.Report{Findings: []chain.Finding{}}}
	err := v.checkProof(ctx, newProofReader(file), sagaID, &r)
	if f := asFinding(err); f != nil {
		r.Findings, err = append(r.Findings, *f), nil
	} else if err == nil {
		err = v.checkAge(r.LastSeal)
	}
	r.Valid = err == nil && len(r.Findings) == 0
	return r, err
}

func (v *Verifier) checkProof(ctx context.Context, file *proofReader, sagaID string, r *Report) error {
	p, leaf, err := file.head()
	if err != nil {
		return err
	} else if sagaID != "" && leaf.SagaID != sagaID {
		return fmt.Errorf("it is a proof of saga %q, not of %q", leaf.SagaID, sagaID)
	}
	key, c, err := v.openCheckpoint(p.Checkpoint)
	if err != nil {
		return err
	}
	hashes := make(tlog.RecordProof, len(p.Hashes))
	for i, h := range p.Hashes {
		hashes[i] = h
	}
	if tlog.CheckRecord(hashes, c.Size, c.Root, int64(p.Index), tree.LeafHash(&leaf)) != nil {
		return &chain.Finding{Kind: Log, Message: "the checkpoint in the proof does not cover its leaf"}
	}
	r.Anchored, r.LastSeal, r.SagaCount = true, leaf.Time, 1

	check := newSagaCheck(leaf.SagaID, []pin{pinOf(&leaf, true)})
	for check.finding == nil && ctx.Err() == nil {
		e, err := file.entry()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		r.EntryCount++
		if e.SagaID != leaf.SagaID || check.head.Seq == leaf.Seq {
			return &chain.Finding{Kind: chain.Edited, SagaID: leaf.SagaID, Seq: check.head.Seq + 1,
				Message: fmt.Sprintf("line %d holds an entry that the proof does not cover", file.line)}
		}
		check.add(&store.Row{Entry: e})
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	check.end()
	if check.finding != nil {
		return check.finding
	}
	if err := v.findCheckpoint(ctx, key.tree(onlyCheckpoint{signed: c.Note}), c, r); err != nil {
		return err
	}
	r.Proofs = []Proof{{SagaID: leaf.SagaID, EntryCount: leaf.Seq, Origin: key.Origin(), SealedAt: leaf.Time}}
	return nil
}

func (v *Verifier) openCheckpoint(signed []byte) (*PublicKey, tree.Checkpoint, error) {
	origin, _, err := tree.Parse(signed)
	if err != nil {
		return nil, tree.Checkpoint{}, fmt.Errorf("the proof has a %w", err)
	} else if !bytes.Contains(signed, []byte("\n\n— ")) {
		return nil, tree.Checkpoint{}, errors.New("the checkpoint has no line that starts with an em dash: its signature is gone, or the file was not copied as UTF-8")
	}
	for _, key := range v.Keys {
		if c, err := tree.Open(signed, key.verifier); err == nil {
			return key, c, nil
		} else if errors.Is(err, tree.ErrForged) {
			return nil, c, &chain.Finding{Kind: Log, Message: "the checkpoint in the proof does not match its signature"}
		} else if !errors.Is(err, tree.ErrOtherKey) {
			return nil, c, fmt.Errorf("the checkpoint in the proof: %w", err)
		}
	}
	return nil, tree.Checkpoint{}, fmt.Errorf("the proof is of the tree %q, and is not signed by the given key", origin)
}

// findCheckpoint looks in each anchor for the checkpoint of a proof.
func (v *Verifier) findCheckpoint(ctx context.Context, t *tree.Stored, c tree.Checkpoint, r *Report) error {
	holdings, contents, err := readAll(ctx, v.Anchors, []*tree.Stored{t})
	r.Anchors = holdings
	for i, content := range contents {
		sameSize := slices.DeleteFunc(content.Checkpoints, func(other tree.VerifiedCheckpoint) bool { return other.Size != c.Size })
		if slices.ContainsFunc(sameSize, func(other tree.VerifiedCheckpoint) bool { return other.Root != c.Root }) {
			return t.Damage("%s has a checkpoint of size %d that is not the one in the proof", anchorLabel(v.Anchors[i]), c.Size)
		} else if len(sameSize) == 0 && err == nil {
			err = fmt.Errorf("%s does not hold the proof's checkpoint, of size %d: ask for a new proof, or check this one with the key alone",
				anchorLabel(v.Anchors[i]), c.Size)
		}
	}
	return err
}

// onlyCheckpoint stands in for the database when a witness is asked about a proof.
type onlyCheckpoint struct {
	store.Tree
	signed []byte
}

func (o onlyCheckpoint) Checkpoint(context.Context, string, int64) ([]byte, error) {
	return o.signed, nil
}

// A proofReader accepts a proof only as it was written, except for its line ends
// and its encoding. So no byte of evidence can change unnoticed.
type proofReader struct {
	*bufio.Scanner
	line   int
	unread bool // next is to return the current line again: head has stopped at the first entry
}

func newProofReader(file io.Reader) *proofReader {
	s := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	s.Buffer(nil, maxLine)
	return &proofReader{Scanner: s}
}

// next returns the next line, or io.EOF.
func (r *proofReader) next() ([]byte, error) {
	if r.unread {
		r.unread = false
	} else {
		r.line++
		if !r.Scan() {
			if errors.Is(r.Err(), bufio.ErrTooLong) {
				return nil, fmt.Errorf("line %d is longer than any entry can be", r.line)
			}
			return nil, cmp.Or(r.Err(), io.EOF)
		}
	}
	return bytes.Trim(r.Bytes(), " \t\r"), nil
}

// head reads what comes before the entries.
func (r *proofReader) head() (p proof.TLogProof, leaf store.Leaf, _ error) {
	var text []byte
	for {
		line, err := r.next()
		if errors.Is(err, io.EOF) || bytes.HasPrefix(line, []byte(`{"`)) {
			r.unread = err == nil
			break
		} else if err != nil {
			return p, leaf, err
		}
		switch {
		case len(text) == 0 && len(line) > 0 && string(line) != proofHeader:
			return p, leaf, ErrNoProof
		case len(text)+len(line) > tree.MaxNote:
			return p, leaf, fmt.Errorf("line %d: the entries of a proof start within %d KiB", r.line, tree.MaxNote>>10)
		case len(text)+len(line) > 0:
			text = append(append(text, line...), '\n')
		}
	}
	if len(text) == 0 {
		return p, leaf, ErrNoProof
	}
	text = tree.NormalizeText(text)
	if err := p.Unmarshal(text); err != nil {
		return p, leaf, err
	} else if !bytes.Equal(p.Marshal(), text) {
		return p, leaf, errors.New("the inclusion proof is not as it was written")
	}
	leaf, err := tree.ParseHead(p.ExtraData)
	if err != nil {
		return p, leaf, fmt.Errorf("the extra line of the proof: %w", err)
	}
	return p, leaf, nil
}

// entry returns the next entry, or io.EOF.
func (r *proofReader) entry() (chain.Entry, error) {
	line, err := r.next()
	for err == nil && len(line) == 0 {
		line, err = r.next()
	}
	if err != nil {
		return chain.Entry{}, err
	} else if string(line) == proofHeader {
		return chain.Entry{}, fmt.Errorf("line %d starts a second proof: keep each in a file of its own", r.line)
	}
	e, err := jsonl.NewReader(bytes.NewReader(line), jsonl.Export).Next()
	if err != nil {
		return e, fmt.Errorf("line %d: %s", r.line, strings.TrimPrefix(err.Error(), "line 1: "))
	}
	if again, err := jsonl.AppendEntry(nil, &e); err != nil || !bytes.Equal(again[:len(again)-1], line) {
		return e, fmt.Errorf("line %d is not as it was written: check the file as it came, without reformatting it", r.line)
	}
	return e, nil
}
