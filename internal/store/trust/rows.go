// Package trust tells the entries that sagalog wrote from those that someone inserted.
//
// An entry's hash covers all earlier entries of its saga, and a writer adds only to what it
// has checked. So one good MAC, on an entry or in a voucher, speaks for the saga up to there.
package trust

import (
	"context"
	"errors"
	"fmt"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/keyring"
)

// A Verdict says what one row is.
type Verdict int

// The verdicts.
const (
	Unchecked Verdict = iota // its saga is only recorded, its chain is broken, or this process lacks the secret
	Live                     // sagalog wrote it, in this journal
	Held                     // sagalog wrote it, and it was copied or imported
	Forged                   // someone without the secret wrote it
	Void                     // it is forged, and a person has acknowledged that
)

// Rows shows visit each row of a saga after the seq after, with its verdict, until visit
// returns false. It leaves checking the chain to visit, and without that check a verdict means
// nothing. It returns the version of the keys that it used, or 0 if a row is Unchecked.
func Rows(ctx context.Context, s store.Store, sagaID string, after int64, visit func(*store.Row, Verdict) bool) (keysVersion int64, _ error) {
	keys, err := keysIfAny(s.Shared().Keyring.Cached(ctx))
	if err != nil {
		return 0, err
	}
	r := reader{db: s, keys: keys, rows: store.Range{Saga: sagaID}, visit: visit}
	if keys != nil {
		r.version = keys.Version
	}
	if after > 0 {
		r.rows.MinSeq = after + 1
	}
	for {
		again, err := r.read(ctx)
		if err != nil || !again {
			return r.version, err
		}
		r.exam, err = Examine(ctx, s, sagaID)
		if err != nil {
			return 0, err
		}
		r.keys = r.exam.keys
	}
}

// keysIfAny returns nil keys for a process that can only read. It takes no secret to know
// that nothing is authentic in a journal without keys.
func keysIfAny(keys *keyring.Keys, err error) (*keyring.Keys, error) {
	if errors.Is(err, keyring.ErrNoKeys) {
		return &keyring.Keys{}, nil
	} else if errors.Is(err, keyring.ErrSecret) {
		return nil, nil
	}
	return keys, err
}

// A reader takes each row on its own MAC for as long as it can. At the first one that has no
// live MAC, the whole saga is examined, and it reads on from there.
type reader struct {
	db    store.Store
	keys  *keyring.Keys
	rows  store.Range
	visit func(*store.Row, Verdict) bool

	exam    *Examination
	visited int
	last    int64 // the seq of the last row that was visited
	stuckAt int64 // that of the row which last led to an examination
	version int64
}

func (r *reader) read(ctx context.Context) (examine bool, _ error) {
	n := 0
	for row, err := range r.db.Scan(ctx, r.rows) {
		if err != nil {
			return false, fmt.Errorf("read saga %q: %w", r.rows.Saga, err)
		}
		n++
		if examine || n <= r.visited { // leaving the loop early would cost PostgreSQL a connection
			continue
		}
		verdict, known := r.verdict(row)
		switch {
		case !known:
			examine, r.stuckAt = true, row.Seq
			continue
		case r.exam != nil && r.exam.contradicts(row):
			return false, r.changed(row.Seq)
		case verdict == Unchecked:
			r.version = 0
		}
		r.visited, r.last = n, row.Seq
		if !r.visit(row, verdict) {
			return false, nil
		}
	}
	if !examine && r.exam != nil && r.exam.checked && r.last < r.exam.Authentic.Seq {
		return false, r.changed(r.last + 1)
	}
	return examine, nil
}

func (r *reader) changed(seq int64) error {
	return &chain.Finding{Kind: chain.Edited, SagaID: r.rows.Saga, Seq: seq, Message: fmt.Sprintf("entry %d changed while the saga was read", seq)}
}

func (r *reader) verdict(row *store.Row) (_ Verdict, known bool) {
	if r.exam != nil && (!r.exam.checked || row.Seq <= r.exam.Last.Seq) {
		return r.exam.verdict(row.Seq), true
	} else if r.keys != nil && r.keys.Check(row.Hash, row.MAC) == keyring.Live { // a held row may have been adopted by a voucher
		return Live, true
	}
	if r.visited == 0 && r.rows.MinSeq == 0 && row.Phase != saga.PhaseStarted {
		r.exam = &Examination{} // it is only recorded
		return Unchecked, true
	}
	return Forged, r.exam != nil && row.Seq == r.stuckAt
}

func verdictOf(standing keyring.Standing) Verdict {
	if standing == keyring.Live {
		return Live
	}
	return Held
}

// Finding returns that of a forged row.
func Finding(sagaID string, seq int64) *chain.Finding {
	return &chain.Finding{Kind: chain.Forged, SagaID: sagaID, Seq: seq, Message: fmt.Sprintf(
		"entry %d was not written with the journal's secret, so nothing acts on this saga until a person runs `sagalog acknowledge` on it", seq)}
}
