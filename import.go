package sagalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/commit"
	"github.com/sagalog/sagalog/internal/store/keyring"
)

// Import adds one saga from another journal, with its hashes and times, and
// returns how many of its entries were new. The entries start at seq 1 and are
// in order. Those already here are skipped, and the rest are stored in one
// transaction.
//
// An import is never run. A saga that this journal began needs the journal's secret, and
// goes on only after `sagalog adopt`.
//
// If the entries do not verify, or differ from those already here, nothing is
// stored and the error is a [*chain.Finding].
func (j *Journal) Import(ctx context.Context, entries []Entry) (int, error) {
	if len(entries) == 0 {
		return 0, nil
	}
	id := entries[0].SagaID
	var head chain.Head
	for i := range entries {
		if entries[i].SagaID != id {
			return 0, fmt.Errorf("import %q: an entry belongs to saga %q; import one saga at a time", id, entries[i].SagaID)
		}
		if f := head.Check(&entries[i]); f != nil {
			return 0, f
		}
	}
	// The first attempt takes the saga for new, which saves a read.
	for have := 0; have < len(entries); {
		after := store.Head{Started: entries[0].Phase == store.PhaseStarted}
		if have > 0 {
			after.Head = chain.Head{Seq: entries[have-1].Seq, Hash: entries[have-1].Hash}
		}
		rest := slices.Clone(entries[have:])
		for i := range rest {
			rest[i].Time = rest[i].Time.UTC().Truncate(time.Microsecond)
		}
		request := commit.Request{Entries: rest, After: &after, Linked: true}
		err := j.holdIfOwn(ctx, &entries[0], &request)
		if err == nil {
			err = j.submit(ctx, request)
		}
		if err == nil && after.Started {
			// It may be this journal's own, coming back after a restore.
			if _, err := j.engine().Index(ctx, id); err != nil {
				return len(rest), fmt.Errorf("import %q: it is stored, and needs `sagalog migrate --reindex`: %w", id, err)
			}
		}
		if err == nil {
			return len(rest), nil
		}
		if errors.Is(err, keyring.ErrChanged) {
			j.engine().Keyring().Forget()
			continue
		} else if errors.Is(err, commit.ErrMoved) {
			have, err = j.sharedEntries(ctx, entries)
		}
		if err != nil {
			return 0, fmt.Errorf("import %q: %w", id, err)
		}
	}
	return 0, nil
}

// holdIfOwn signs the import of a saga that this journal began, so that it is neither taken
// for a forgery nor run before a person has adopted it.
func (j *Journal) holdIfOwn(ctx context.Context, first *Entry, r *commit.Request) error {
	journalID, err := j.engine().JournalID(ctx)
	if err != nil || !saga.IsRunBy(first, journalID) {
		return err
	}
	keys, err := j.engine().Keyring().ForWriting(ctx)
	if err != nil {
		return err
	}
	last := len(r.Entries) - 1
	r.MACs, r.KeysVersion = make([][]byte, last+1), keys.Version
	r.MACs[last] = keys.Sign(keyring.Held, r.Entries[last].Hash)
	return nil
}

// sharedEntries counts the entries of saga that are already here, unchanged.
func (j *Journal) sharedEntries(ctx context.Context, entries []Entry) (int, error) {
	var head chain.Head
	for e, err := range j.Entries(ctx, entries[0].SagaID) {
		if err != nil {
			return 0, err
		}
		if f := head.Check(&e); f != nil {
			f.Message = "the copy in this journal is damaged: " + f.Message
			return 0, f
		}
		if e.Hash != entries[e.Seq-1].Hash {
			return 0, &chain.Finding{
				Kind: chain.Edited, SagaID: e.SagaID, Seq: e.Seq,
				Message: fmt.Sprintf("conflict: this journal holds a different entry %d", e.Seq),
			}
		}
		if int(e.Seq) == len(entries) {
			break
		}
	}
	return int(head.Seq), nil
}
