package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/sagalog/sagalog/internal/engine"
)

// withEngine runs fn on the engine of the journal, and closes it.
func (a *app) withEngine(ctx context.Context, mode access, fn func(*engine.Engine) error) error {
	s, err := a.openStore(ctx, mode)
	if err != nil {
		return err
	}
	e := engine.New(s, time.Now, slog.New(slog.DiscardHandler))
	return cmp.Or(fn(e), e.Close())
}

// withSaga runs fn on a saga that this journal runs.
func (a *app) withSaga(ctx context.Context, mode access, id string, fn func(*engine.Saga) error) error {
	return a.withEngine(ctx, mode, func(e *engine.Engine) error {
		s, err := e.Load(ctx, id)
		if err != nil {
			return err
		}
		return fn(s)
	})
}

func parseSeq(cmd *cobra.Command, text string) (int64, error) {
	seq, err := strconv.ParseInt(text, 10, 64)
	if err != nil || seq < 1 {
		return 0, usageError(cmd, fmt.Sprintf("SEQ is the number of an entry, as `sagalog show` prints it, and not %q", text))
	}
	return seq, nil
}
