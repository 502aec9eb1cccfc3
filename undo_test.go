package sagalog_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
)

func TestAFailedBodyIsUndoneNewestFirst(t *testing.T) {
	eachShop(t, func(s *shop) {
		err := s.run(calls(errBoom, s.tool("a"), s.plain("look").ReadOnly(), s.tool("b")))
		report := s.aborted(err)
		s.wantIs(err, errBoom)
		s.wantLeft(report)
		if !slices.Equal(report.Undone, []int64{6, 2}) {
			s.Errorf("undone: %v", report.Undone)
		}
		s.wantEffects("a 1", "look 2", "b 3", "undo b-3", "undo a-1")
		s.wantPhases("STARTED INTENT EXECUTED INTENT EXECUTED INTENT EXECUTED ABORTED COMPENSATING COMPENSATED COMPENSATING COMPENSATED")
		s.wantStatus(sagalog.Undone)
	})
}

func TestABodyThatPanicsIsUndone(t *testing.T) {
	eachShop(t, func(s *shop) {
		err := s.run(func(ctx context.Context) error {
			must(s, calls(nil, s.tool("a"))(ctx))
			panic("nil map")
		})
		if s.aborted(err); !strings.Contains(err.Error(), "nil map") {
			s.Errorf("the error hides the panic: %v", err)
		}
		s.wantEffects("a 1", "undo a-1")
	})
}

func TestACancelledContextDoesNotSkipTheUndo(t *testing.T) {
	eachShop(t, func(s *shop) {
		ctx, cancel := context.WithCancel(s.Context())
		err := s.journal.Run(ctx, "s", func(ctx context.Context) error {
			must(s, calls(nil, s.tool("a"))(ctx))
			cancel()
			_, err := s.tool("b").Call(ctx, 2)
			return err
		})
		s.wantIs(err, context.Canceled)
		s.wantLeft(s.aborted(err))
		s.wantEffects("a 1", "undo a-1")
	})
}

func TestTheReportNamesAllThatIsLeftAndAskingAgainRetriesOnlyThat(t *testing.T) {
	eachShop(t, func(s *shop) {
		broken := true
		stubborn := s.plain("stubborn").Undo(func(ctx context.Context, n int, receipt string) error {
			if broken {
				s.did("failed undo")
				return errBoom
			}
			return s.undo(ctx, n, receipt)
		})
		slow := s.plain("slow").Undo(func(context.Context, int, string) error {
			s.did("slow undo")
			return context.DeadlineExceeded
		})
		tools := []*sagalog.Tool[int, string]{s.tool("a"), stubborn, s.plain("mail"), slow}
		report := s.aborted(s.run(calls(errBoom, tools...)))
		s.wantLeft(report, "slow: outcome unknown", "mail: no undo", "stubborn: undo failed")
		first := []string{"a 1", "stubborn 2", "mail 3", "slow 4", "slow undo", "failed undo", "failed undo", "failed undo", "undo a-1"}
		s.wantEffects(first...)
		s.wantStatus(sagalog.InDoubt)
		must(s, s.journal.Resolve(s.Context(), "s", 8, sagalog.Resolution{By: "ops", Happened: true}))
		s.wantStatus(sagalog.LeftDirty)

		broken = false
		other := s.process()
		must(s, other.Register(tools[0], tools[1], tools[2], tools[3]))
		report, err := other.Undo(s.Context(), "s", sagalog.UndoOptions{By: "ops"})
		must(s, err)
		s.wantLeft(report, "mail: no undo")
		s.wantEffects(append(first, "undo stubborn-2")...)

		must(s, s.journal.Resolve(s.Context(), "s", 6, sagalog.Resolution{By: "ops", Undone: true}))
		s.wantStatus(sagalog.Undone)
	})
}

func TestAResumeDoesNotRefundTwice(t *testing.T) {
	eachShop(t, func(s *shop) {
		charge := s.tool("charge")
		must(s, s.journal.Register(charge))
		s.aborted(s.run(calls(errBoom, charge)))
		length := len(s.entries())

		err := s.run(calls(nil, charge))
		s.aborted(err)
		s.wantIs(err, errBoom)
		_, err = s.journal.Undo(s.Context(), "s", sagalog.UndoOptions{})
		must(s, errors.Join(err, s.journal.WorkOnce(s.Context())))
		s.wantEffects("charge 1", "undo charge-1")
		if got := len(s.entries()); got != length {
			s.Errorf("the saga grew from %d to %d entries", length, got)
		}
	})
}

func TestACompletedSagaIsUndoneByAnyProcessThatHasTheTools(t *testing.T) {
	eachShop(t, func(s *shop) {
		must(s, s.run(calls(nil, s.tool("a"), s.tool("b"))))
		report, err := s.process().Undo(s.Context(), "s", sagalog.UndoOptions{By: "ops"})
		must(s, err)
		s.wantLeft(report, "b: pending", "a: pending")
		s.wantStatus(sagalog.Undoing)

		worker := s.process()
		must(s, worker.Register(s.tool("a"), s.tool("b")))
		must(s, worker.WorkOnce(s.Context()))
		s.wantEffects("a 1", "b 2", "undo b-2", "undo a-1")
		s.wantStatus(sagalog.Undone)
	})
}

func TestUndoGoesBackPartOfTheWayAndALoopGoesOn(t *testing.T) {
	eachShop(t, func(s *shop) {
		a := s.tool("a")
		must(s, s.journal.Register(a))
		ctx, saga := s.begin()
		must(s, calls(nil, a, a, a)(ctx))
		report, err := s.journal.Undo(ctx, "s", sagalog.UndoOptions{To: 3})
		must(s, err)
		s.wantLeft(report)
		_, err = a.Call(ctx, 4)
		must(s, errors.Join(err, saga.Commit(ctx)))
		s.wantEffects("a 1", "a 2", "a 3", "undo a-3", "undo a-2", "a 4")
		s.wantStatus(sagalog.Completed)
		_, err = saga.Abort(ctx, "deferred")
		s.wantIs(err, sagalog.ErrEnded)
	})
}

func TestACallThatEndsAfterTheAbortIsUndoneToo(t *testing.T) {
	eachShop(t, func(s *shop) {
		running, finish := make(chan struct{}), make(chan struct{})
		late := sagalog.NewTool("late", func(context.Context, int) (string, error) {
			close(running)
			<-finish
			s.did("late")
			return "late", nil
		}).Undo(s.undo)
		ctx, saga := s.begin()
		must(s, calls(nil, s.tool("a"))(ctx))
		call := background(func() error { return calls(nil, late)(ctx) })
		<-running
		report, err := saga.Abort(ctx, "giving up")
		must(s, err)
		s.wantLeft(report, "late: outcome unknown")

		close(finish)
		s.wantIs(call(), sagalog.ErrEnded)
		s.wantEffects("a 1", "undo a-1", "late", "undo late")
		s.wantStatus(sagalog.Undone)
	})
}

func TestAToolThatWasRenamedOrRemovedBeforeItsUndo(t *testing.T) {
	eachShop(t, func(s *shop) {
		must(s, s.run(calls(nil, s.tool("old"), s.tool("gone"))))
		worker := s.process()
		must(s, worker.Register(s.tool("new").Formerly("old")))
		_, err := worker.Undo(s.Context(), "s", sagalog.UndoOptions{})
		must(s, errors.Join(err, worker.WorkOnce(s.Context())))
		s.wantEffects("old 1", "gone 2") // a newer build may yet have the tool

		s.pass(2 * time.Minute)
		must(s, worker.WorkOnce(s.Context()))
		s.wantEffects("old 1", "gone 2", "undo old-1")
		s.wantStatus(sagalog.LeftDirty)
		last := s.entries()[7]
		if last.Phase != "COMPENSATION_FAILED" || !strings.Contains(string(last.Payload), `no tool is registered as \"gone\"`) {
			s.Errorf("the missing tool is recorded as %s %s", last.Phase, last.Payload)
		}
	})
}

func TestAnotherProgramsWorkerLeavesAnUndoAlone(t *testing.T) {
	eachShop(t, func(s *shop) {
		must(s, s.run(calls(nil, s.tool("a"))))
		stranger := s.process()
		must(s, stranger.Register(s.tool("unrelated")))
		_, err := stranger.Undo(s.Context(), "s", sagalog.UndoOptions{})
		s.pass(20 * time.Minute)
		must(s, errors.Join(err, stranger.WorkOnce(s.Context())))
		s.wantPhases("STARTED INTENT EXECUTED COMPLETED UNDO_REQUESTED")
		s.wantStatus(sagalog.Stalled)
	})
}

func TestAnIdempotentUndoInDoubtIsRunAgainUnderItsKey(t *testing.T) {
	eachShop(t, func(s *shop) {
		var keys []string
		a := sagalog.NewTool("a", func(ctx context.Context, _ int) (string, error) {
			keys = append(keys, sagalog.IdempotencyKey(ctx))
			return "", nil
		}).Undo(func(ctx context.Context, _ int, _ string) error {
			if keys = append(keys, sagalog.IdempotencyKey(ctx)); len(keys) == 2 {
				panic("lost")
			}
			return nil
		}).IdempotentUndo()
		s.wantLeft(s.aborted(s.run(calls(errBoom, a))))
		if len(keys) != 3 || keys[1] != keys[2] || keys[0] == keys[1] || len(keys[0]) != 32 {
			s.Errorf("the keys of the call and of the two undos: %q", keys)
		}
	})
}
