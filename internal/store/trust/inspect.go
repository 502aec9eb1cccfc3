package trust

import (
	"context"
	"errors"

	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/keyring"
)

// Inspect says whether this process could act on the journal's sagas.
func Inspect(ctx context.Context, s store.Store) store.Check {
	const name, adopt = "secret", "If this is now the journal, run `sagalog adopt`."
	ring := s.Shared().Keyring
	keys, err := ring.Read(ctx)
	switch {
	case errors.Is(err, keyring.ErrNoKeys) || err == nil && keys.Version == 0:
		return store.Passed(name, "the journal has run no saga, and has no secret yet")
	case errors.Is(err, keyring.ErrUnvouched) && ring.WillVouch():
		return store.Passed(name, "the journal is of the first release; the first program that writes to it upgrades it, and makes its secret")
	case err != nil:
		return store.Warning(name, err.Error(), "Without it, a process can only append, read, seal and check the chains.")
	}
	switch isCopy, err := ring.IsCopy(keys); {
	case err != nil:
		return store.Warning(name, err.Error(), "Check that the journal's file is in its place.")
	case keys.Halted:
		return store.Warning(name, "the journal was found to be older than its anchors, so nothing starts", adopt)
	case isCopy:
		return store.Warning(name, "the journal is a copy, so the sagas from before the copy are on hold", adopt)
	case keys.Retiring != nil:
		return store.Warning(name, "a rotation has not ended, so the old secret still counts", "Run `sagalog rotate` again.")
	}
	return store.Passed(name, "this process has the journal's secret")
}
