package sagalog_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

type airlineCall struct{ ID, Tool, Arguments, Result string }

func (c airlineCall) failed() bool { return strings.HasPrefix(c.Result, "Error") }

func (c airlineCall) writes() bool {
	return c.Tool == "book_reservation" || c.Tool == "cancel_reservation" || c.Tool == "send_certificate" ||
		strings.HasPrefix(c.Tool, "update_reservation_")
}

type airlineRun struct {
	SagaID    string
	Succeeded bool
	Calls     []airlineCall

	ran, errors int
	undone      []airlineCall
}

// tool answers as the airline did when the run was recorded.
func (r *airlineRun) tool(like airlineCall) *sagalog.Tool[string, string] {
	tool := sagalog.NewJSONTool(like.Tool, func(context.Context, string) (string, error) {
		c := r.Calls[r.ran]
		if r.ran++; c.failed() {
			return "", errors.New(c.Result)
		}
		return c.Result, nil
	})
	if !like.writes() {
		return tool.ReadOnly()
	}
	return tool.Undo(func(_ context.Context, arguments, result string) error {
		r.undone = append(r.undone, airlineCall{Tool: like.Tool, Arguments: arguments, Result: result})
		return nil
	})
}

func (r *airlineRun) replay(ctx context.Context, j *sagalog.Journal) error {
	ctx, saga, err := j.Begin(ctx, r.SagaID)
	if err != nil {
		return err
	}
	for _, c := range r.Calls {
		switch result, err := r.tool(c).Call(ctx, c.Arguments); {
		case err != nil && err.Error() == c.Result:
			r.errors++
		case err != nil || result != c.Result:
			return errors.Join(errors.New("a call got another answer: "+result), err)
		}
	}
	if r.Succeeded {
		return saga.Commit(ctx)
	}
	_, err = saga.Abort(ctx, "the task failed")
	return err
}

func TestTheRealRunsAreUndoneExactly(t *testing.T) {
	text, err := os.ReadFile(testenv.Airline(t, "runs.jsonl"))
	must(t, err)
	eachShop(t, func(s *shop) {
		var (
			runs   []*airlineRun
			agents errgroup.Group
		)
		for line := range strings.Lines(string(text)) {
			r := &airlineRun{}
			must(s, json.Unmarshal([]byte(line), r))
			runs = append(runs, r)
			agents.Go(func() error { return r.replay(s.Context(), s.journal) })
		}
		must(s, agents.Wait())

		type totals struct{ runs, calls, errors, undone, sagasWithUndos, reusingIDs int }
		got := totals{runs: len(runs)}
		for _, r := range runs {
			var want []airlineCall
			ids := map[string]bool{}
			for _, c := range slices.Backward(r.Calls) {
				if ids[c.ID], c.ID = true, ""; !r.Succeeded && c.writes() && !c.failed() {
					want = append(want, c)
				}
			}
			status, err := s.journal.Status(s.Context(), r.SagaID)
			must(s, err)
			if !slices.Equal(r.undone, want) || status != map[bool]sagalog.Status{true: sagalog.Completed, false: sagalog.Undone}[r.Succeeded] {
				s.Errorf("%s is %s, and undid\n%q\nwant\n%q", r.SagaID, status, r.undone, want)
			}
			got.calls += r.ran
			got.errors += r.errors
			got.undone += len(r.undone)
			got.sagasWithUndos += min(len(r.undone), 1)
			got.reusingIDs += min(len(r.Calls)-len(ids), 1)
		}
		if want := (totals{182, 1164, 73, 134, 86, 49}); got != want {
			s.Errorf("got %+v, want %+v", got, want)
		}
		storetest.Intact(s, s.journal)
		for e, err := range s.journal.All(s.Context()) {
			if must(s, err); strings.Contains(string(e.Input)+string(e.Payload), "[redacted]") {
				s.Errorf("something is hidden in entry %d of %s", e.Seq, e.SagaID)
			}
		}
	})
}
