package anchor

import (
	"context"
	"time"

	"github.com/sagalog/sagalog/internal/store"
)

// CommitLeaf signs any leaf into the tree, as whoever has the key can.
func CommitLeaf(ctx context.Context, s *Sealer, l store.Leaf) error {
	at, err := s.locate(ctx)
	if err == nil {
		_, err = s.commit(ctx, s.db, at, []store.Leaf{l})
	}
	return err
}

// Idle makes it seem that nothing has used the guard of a store for a while.
func Idle(db store.Store, key *PublicKey, d time.Duration) {
	g := guardOf(db, key)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.askedAt, g.usedAt = g.askedAt.Add(-d), g.usedAt.Add(-d)
}
