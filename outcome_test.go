package sagalog_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/test/storetest"
)

// posting returns a tool that posts to url, and passes its error through wrap.
func (s *shop) posting(url string, wrap func(error) error) *sagalog.Tool[int, string] {
	return sagalog.NewTool("charge", func(ctx context.Context, _ int) (string, error) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader("{}"))
		response, err := http.DefaultClient.Do(request)
		if err == nil {
			_, err = io.ReadAll(response.Body)
			_ = response.Body.Close()
		}
		return "", wrap(err)
	}).Undo(s.undo)
}

func (s *shop) calls() []sagalog.Call {
	s.Helper()
	return storetest.Collect(s, s.journal.Calls(s.Context(), "s"))
}

func TestAConnectionThatBreaksAfterTheRequestIsInDoubt(t *testing.T) {
	t.Parallel()
	asItIs := func(err error) error { return err }
	asText := func(err error) error { return errors.New("charge: " + err.Error()) }
	for name, c := range map[string]struct {
		answer string
		wrap   func(error) error
	}{
		"no answer":          {"", asItIs},
		"no answer, as text": {"", asText},
		"half an answer":     {"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{", asItIs},
		"a garbled answer":   {"garbage\r\n\r\n", asItIs},
	} {
		t.Run(name, func(t *testing.T) {
			eachShop(t, func(s *shop) {
				bank := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					s.did("charged")
					conn, _, _ := http.NewResponseController(w).Hijack()
					_, _ = io.WriteString(conn, c.answer)
					_ = conn.Close()
				}))
				defer bank.Close()
				s.wantIs(s.run(calls(nil, s.tool("a"), s.posting(bank.URL, c.wrap))), sagalog.ErrInDoubt)
				s.wantStatus(sagalog.InDoubt)
				s.wantEffects("a 1", "charged")
			})
		})
	}
}

func TestARefusedConnectionIsAFailureThatTheReportNames(t *testing.T) {
	eachShop(t, func(s *shop) {
		bank := httptest.NewServer(nil)
		bank.Close()
		report := s.aborted(s.run(calls(nil, s.tool("a"), s.posting(bank.URL, func(err error) error { return err }))))
		if s.wantStatus(sagalog.Undone); len(report.Failed) != 1 || report.Failed[0].ToolName != "charge" {
			s.Errorf("the failed calls are %+v", report.Failed)
		}
	})
}

func TestAToolCanSayThatATimeoutHadNoEffect(t *testing.T) {
	eachShop(t, func(s *shop) {
		s.aborted(s.run(calls(nil, s.scripted(fmt.Errorf("%w: %w", sagalog.ErrNoEffect, context.DeadlineExceeded)))))
		s.wantStatus(sagalog.Undone)
	})
}

func TestAPanicInRetryIfLeavesAFailureKnown(t *testing.T) {
	eachShop(t, func(s *shop) {
		err := s.run(calls(nil, s.scripted(errBoom).RetryIf(3, 0, func(error) bool { panic("oops") })))
		if s.wantIs(err, errBoom); !strings.Contains(err.Error(), "RetryIf panicked: oops") {
			s.Errorf("got %v", err)
		}
		s.wantPhases("STARTED INTENT FAILED ABORTED")
	})
}

func TestOneApprovalOfAReadOnlyCallAllowsOneRun(t *testing.T) {
	eachShop(t, func(s *shop) {
		look := sagalog.NewTool("look", func(context.Context, int) (int, error) {
			s.did("look")
			time.Sleep(50 * time.Millisecond)
			return 7, nil
		}).ReadOnly().NeedsApproval(time.Hour)
		ctx, _ := s.begin()
		_, err := look.CallWithKey(ctx, "k", 1)
		s.wantIs(err, sagalog.ErrWaiting)
		s.approve()
		var callers errgroup.Group
		for range 5 {
			callers.Go(func() error { _, err := look.CallWithKey(ctx, "k", 1); return err })
		}
		must(s, callers.Wait())
		s.wantEffects("look")
	})
}

func TestAnAnswerBelongsToTheAttemptThatWasShown(t *testing.T) {
	eachShop(t, func(s *shop) {
		body := calls(nil, s.scripted(sagalog.ErrInDoubt, sagalog.ErrInDoubt, nil))
		didNot := sagalog.Resolution{By: "ops", DidNot: true}
		s.wantIs(s.run(body), sagalog.ErrInDoubt)
		shown := s.calls()[0].Doubt
		must(s, s.journal.Resolve(s.Context(), "s", shown, didNot))
		s.wantIs(s.run(body), sagalog.ErrInDoubt)

		s.wantIs(s.journal.Resolve(s.Context(), "s", shown, didNot), sagalog.ErrDecided)
		s.wantIs(s.run(body), sagalog.ErrInDoubt)
		s.wantAttempts(2)
		must(s, s.journal.Resolve(s.Context(), "s", s.calls()[0].Doubt, didNot))
		must(s, s.run(body))
	})
}

func TestAnUndoIsBoundToItsPreviewAndADecisionToItsInput(t *testing.T) {
	eachShop(t, func(s *shop) {
		ctx, _ := s.begin()
		a := s.tool("a")
		must(s, errors.Join(s.journal.Register(a), calls(nil, a)(ctx)))
		plan, err := s.journal.PreviewUndo(ctx, "s", sagalog.UndoOptions{})
		must(s, err)
		s.wantLeft(plan, "a: pending")

		s.wantIs(calls(nil, s.wire())(ctx), sagalog.ErrWaiting)
		s.wantIs(s.journal.Approve(ctx, "s", 4, sagalog.Decision{By: "ops", InputHash: "of another input"}), sagalog.ErrOtherInput)
		must(s, s.journal.Approve(ctx, "s", 4, sagalog.Decision{By: "ops", InputHash: s.approvals()[0].InputHash}))
		must(s, calls(nil, s.wire())(ctx))

		_, err = s.journal.Undo(ctx, "s", sagalog.UndoOptions{PlanHash: plan.PlanHash})
		s.wantIs(err, sagalog.ErrPlanChanged)
		s.wantEffects("a 1", "wire 1")
		plan, err = s.journal.PreviewUndo(ctx, "s", sagalog.UndoOptions{})
		must(s, err)
		report, err := s.journal.Undo(ctx, "s", sagalog.UndoOptions{PlanHash: plan.PlanHash})
		must(s, err)
		s.wantLeft(report, "wire: no undo")
	})
}

func TestAResolvedResultCanBeCorrectedUntilItIsUsed(t *testing.T) {
	eachShop(t, func(s *shop) {
		body := calls(nil, s.scripted(sagalog.ErrInDoubt), s.tool("b"))
		happened := func(result string) error {
			return s.journal.Resolve(s.Context(), "s", 2, sagalog.Resolution{By: "ops", Happened: true, Result: []byte(result)})
		}
		s.wantIs(s.run(body), sagalog.ErrInDoubt)
		must(s, happened(`{"of":"another type"}`))
		s.wantIs(s.run(body), sagalog.ErrSuspended)
		must(s, happened(`"receipt"`))
		must(s, s.run(body))
		s.wantIs(happened(`"another"`), sagalog.ErrDecided)
	})
}

func TestTheCauseOfAnAbortKeepsItsType(t *testing.T) {
	eachShop(t, func(s *shop) {
		body := calls(&declined{code: 51})
		s.aborted(s.run(body))
		for _, err := range []error{s.run(body), s.journal.Wait(s.Context(), "s", nil)} {
			if d, ok := errors.AsType[*declined](err); !ok || d.code != 51 {
				s.Errorf("got %v", err)
			}
		}
	})
}
