package anchor_test

import (
	"context"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/internal/test/storetest"
)

func TestAProgramThatWasIdleAsksItsAnchorsBeforeItActs(t *testing.T) {
	each(t, func(t *testing.T, j *journal) {
		store := j.DB.Store(t)
		(&anchor.Verifier{Store: store, Keys: []*anchor.PublicKey{j.Key.Public()}, Anchors: j.Anchors}).Guard()
		program := storetest.Journal(t, store)
		nothing := func(context.Context) error { return nil }
		must(t, program.Run(t.Context(), "before", nothing))

		// Another process seals, and the database is then put back to before that.
		j.Seal()
		j.DropTree()
		anchor.Idle(store, j.Key.Public(), time.Hour)
		wantFinding(t, program.Run(t.Context(), "after", nothing), anchor.Log)
		_, err := program.Status(t.Context(), "after")
		wantIs(t, err, sagalog.ErrUnknownSaga)
	})
}
