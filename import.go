package sagalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/commit"
)

// Import adds one saga from another journal, with its hashes and times, and
// returns how many of its entries were new. The entries start at seq 1 and are
// in order. Those already here are skipped, and the rest are stored in one
// transaction.
//
// If the entries do not verify, or differ from those already here, nothing is
// stored and the error is a [*chain.Finding].
func (j *Journal) Import(ctx context.Context, saga []Entry) (int, error) {
	if len(saga) == 0 {
		return 0, nil
	}
	id := saga[0].SagaID
	var head chain.Head
	for i := range saga {
		if saga[i].SagaID != id {
			return 0, fmt.Errorf("import %q: an entry belongs to saga %q; import one saga at a time", id, saga[i].SagaID)
		}
		if f := head.Check(&saga[i]); f != nil {
			return 0, f
		}
	}
	// The first attempt takes the saga for new, which saves a read.
	for have := 0; have < len(saga); {
		after := store.Head{Started: saga[0].Phase == store.PhaseStarted}
		if have > 0 {
			after.Head = chain.Head{Seq: saga[have-1].Seq, Hash: saga[have-1].Hash}
		}
		rest := slices.Clone(saga[have:])
		for i := range rest {
			rest[i].Time = rest[i].Time.UTC().Truncate(time.Microsecond)
		}
		err := j.submit(ctx, commit.Request{Entries: rest, After: &after, Linked: true})
		if err == nil && after.Started {
			// It may be this journal's own, coming back after a restore.
			if _, err := j.engine().Index(ctx, id); err != nil {
				return len(rest), fmt.Errorf("import %q: it is stored, and needs `sagalog migrate --reindex`: %w", id, err)
			}
		}
		if err == nil {
			return len(rest), nil
		}
		if errors.Is(err, commit.ErrMoved) {
			have, err = j.sharedEntries(ctx, saga)
		}
		if err != nil {
			return 0, fmt.Errorf("import %q: %w", id, err)
		}
	}
	return 0, nil
}

// sharedEntries counts the entries of saga that are already here, unchanged.
func (j *Journal) sharedEntries(ctx context.Context, saga []Entry) (int, error) {
	var head chain.Head
	for e, err := range j.Entries(ctx, saga[0].SagaID) {
		if err != nil {
			return 0, err
		}
		if f := head.Check(&e); f != nil {
			f.Message = "the copy in this journal is damaged: " + f.Message
			return 0, f
		}
		if e.Hash != saga[e.Seq-1].Hash {
			return 0, &chain.Finding{
				Kind: chain.Edited, SagaID: e.SagaID, Seq: e.Seq,
				Message: fmt.Sprintf("conflict: this journal holds a different entry %d", e.Seq),
			}
		}
		if int(e.Seq) == len(saga) {
			break
		}
	}
	return int(head.Seq), nil
}
