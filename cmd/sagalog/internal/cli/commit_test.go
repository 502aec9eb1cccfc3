package cli

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestAPersonCommitsWhatAnAgentLeftOpen(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		j := db.Journal(t)
		note := sagalog.NewJSONTool("note", func(context.Context, string) (string, error) { return "", nil }).
			NeedsApprovalIf(time.Hour, func(in string) bool { return in == "waiting" })
		for _, id := range []string{"open", "waiting"} {
			ctx, _, err := j.Begin(t.Context(), id)
			testenv.Must(t, err)
			if _, err := note.Call(ctx, id); !errors.Is(err, sagalog.ErrWaiting) {
				testenv.Must(t, err)
			}
		}
		testenv.Must(t, sagalog.NewWorkflow("w", func(context.Context, int) error { return nil }).Start(t.Context(), j, "workflow", 1))
		runScript(t, db, "testdata/commit.txtar", nil)
	})
}
