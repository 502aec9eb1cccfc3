package sagalog_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/runner"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/internal/test/storetest"
)

func workflow(body func(context.Context) error) *sagalog.Workflow[int] {
	return sagalog.NewWorkflow("order", func(ctx context.Context, _ int) error { return body(ctx) })
}

// work starts a worker in a journal of its own, and returns what stops it.
func (s *shop) work(definitions ...sagalog.Definition) (stop func()) {
	j := s.process()
	must(s, j.Register(definitions...))
	ctx, cancel := context.WithCancel(s.Context())
	wait := background(func() error { return j.Work(ctx) })
	stop = func() { cancel(); must(s, wait()) }
	s.Cleanup(stop)
	return stop
}

func (s *shop) awaitStatus(id string, want sagalog.Status) {
	s.Helper()
	s.eventually(id+" to be "+string(want), func() bool {
		got, err := s.journal.Status(s.Context(), id)
		return err == nil && got == want
	})
}

func TestAWorkerCarriesOutDecisionsByItself(t *testing.T) {
	eachShop(t, func(s *shop) {
		order := workflow(calls(nil, s.tool("a"), s.wire())) // its tools are not registered
		s.work(order)
		s.wantIs(order.Run(s.Context(), s.journal, "s", 0), sagalog.ErrWaiting)
		s.approve()
		s.awaitStatus("s", sagalog.Completed)

		must(s, order.Start(s.Context(), s.journal, "t", 0))
		s.awaitStatus("t", sagalog.Waiting)
		must(s, s.journal.Reject(s.Context(), "t", 4, ops))
		s.awaitStatus("t", sagalog.Undone)
		s.wantEffects("a 1", "wire 2", "a 1", "undo a-1")
	})
}

func TestADeployUndoesNothingAndLeavesNothingInDoubt(t *testing.T) {
	eachShop(t, func(s *shop) {
		running, stopping := make(chan struct{}), make(chan struct{})
		slow := sagalog.NewTool("slow", func(ctx context.Context, _ int) (string, error) {
			close(running)
			<-stopping
			time.Sleep(10 * time.Millisecond)
			s.did("slow")
			return "", ctx.Err()
		})
		first := true
		order := workflow(func(ctx context.Context) error {
			if first {
				first = false
				context.AfterFunc(ctx, func() { close(stopping) })
			}
			if calls(nil, s.tool("a"), slow, s.tool("b"))(ctx) != nil {
				return errors.New("an error of the body's own, which hides the cause")
			}
			return nil
		})
		stop := s.work(order)
		must(s, order.Start(s.Context(), s.journal, "s", 0))
		<-running
		stop()
		s.wantEffects("a 1", "slow")
		s.wantPhases("STARTED INTENT EXECUTED INTENT EXECUTED")

		next := s.process()
		must(s, errors.Join(next.Register(order), next.WorkOnce(s.Context()))) // the lease was given up
		s.wantEffects("a 1", "slow", "b 3")
		s.wantStatus(sagalog.Completed)
	})
}

func TestAFunctionIsSuspendedByAContextWithThatCause(t *testing.T) {
	eachShop(t, func(s *shop) {
		ctx, cancel := context.WithCancelCause(s.Context())
		s.wantIs(s.journal.Run(ctx, "s", func(ctx context.Context) error {
			must(s, calls(nil, s.tool("a"))(ctx))
			cancel(sagalog.ErrSuspended)
			return ctx.Err()
		}), sagalog.ErrSuspended)
		s.wantEffects("a 1")
		s.wantStatus(sagalog.Running)
		s.pass(11 * time.Minute)
		s.wantStatus(sagalog.Stalled)
	})
}

func TestAWorkerLeavesALiveWorkflowAloneUntilItsLeaseRunsOut(t *testing.T) {
	eachShop(t, func(s *shop) {
		paused, proceed := make(chan struct{}), make(chan struct{})
		slowProcess := workflow(func(ctx context.Context) error {
			must(s, calls(nil, s.tool("a"))(ctx))
			close(paused)
			<-proceed
			_, _ = s.tool("b").Call(ctx, 2)
			return errBoom
		})
		run := background(func() error { return slowProcess.Run(s.Context(), s.db.Journal(s), "s", 0) })
		<-paused
		must(s, s.journal.Register(workflow(calls(nil, s.tool("a"), s.tool("b")))))
		must(s, s.journal.WorkOnce(s.Context()))
		s.wantEffects("a 1")

		s.pass(time.Hour) // on this clock only, so the other's renewals fall short
		must(s, s.journal.WorkOnce(s.Context()))
		close(proceed)
		s.wantIs(run(), sagalog.ErrSuspended)
		s.wantEffects("a 1", "b 2")
		s.wantStatus(sagalog.Completed)
	})
}

func (s *shop) wantEachOnce(n int) {
	s.Helper()
	effects := slices.Sorted(slices.Values(s.ledger()))
	if len(effects) != n || len(slices.Compact(effects)) != n {
		s.Fatalf("want %d effects, each once; got %q", n, s.ledger())
	}
}

func TestProcessesOnOneSagaNeverBothStartACallOrAnUndo(t *testing.T) {
	eachShop(t, func(s *shop) {
		a := s.tool("a")
		body := calls(errBoom, slices.Repeat([]*sagalog.Tool[int, string]{a}, 15)...)
		var group errgroup.Group
		for range 4 {
			j := s.process()
			group.Go(func() error {
				for {
					err := j.Run(s.Context(), "s", body)
					if aborted, ok := errors.AsType[*sagalog.AbortError](err); ok && aborted.Report.Status == sagalog.Undone {
						return nil
					} else if !ok && !errors.Is(err, sagalog.ErrSuspended) {
						return fmt.Errorf("a lost race ended in %w", err)
					}
				}
			})
		}
		must(s, group.Wait())
		s.wantEachOnce(30)
		for i, effect := range s.ledger()[15:] {
			if effect != fmt.Sprint("undo a-", 15-i) {
				s.Fatalf("not newest first: %q", s.ledger())
			}
		}
	})
}

func TestManyWorkersShareTheWork(t *testing.T) {
	eachShop(t, func(s *shop) {
		a, wire := s.tool("a"), s.wire()
		order := sagalog.NewWorkflow("order", func(ctx context.Context, n int) error {
			_, err := a.Call(ctx, n)
			if err == nil {
				_, err = wire.Call(ctx, n)
			}
			return err
		})
		for range 3 {
			s.work(order, a)
		}
		const sagas = 30
		for n := range sagas {
			must(s, order.Start(s.Context(), s.journal, fmt.Sprint(n), n))
		}
		s.eventually("all requests", func() bool { return len(s.approvals()) == sagas })
		ends := map[string]sagalog.Status{}
		for i, request := range s.approvals() {
			decide := s.journal.Approve
			if ends[request.SagaID] = sagalog.Completed; i%2 == 0 {
				decide, ends[request.SagaID] = s.journal.Reject, sagalog.Undone
			}
			must(s, decide(s.Context(), request.SagaID, request.Seq, ops))
		}
		for id, want := range ends {
			s.awaitStatus(id, want)
		}
		s.wantEachOnce(2 * sagas)
		storetest.Intact(s, s.journal)
	})
}

func TestAWorkerRetriesAnIdempotentCallInDoubtAndThenAsksAPerson(t *testing.T) {
	eachShop(t, func(s *shop) {
		order := workflow(calls(nil, s.scripted(slices.Repeat([]error{context.DeadlineExceeded}, 50)...).Idempotent()))
		must(s, errors.Join(s.journal.Register(order), order.Start(s.Context(), s.journal, "s", 0)))
		for range 6 {
			must(s, s.journal.WorkOnce(s.Context()))
			s.pass(time.Hour)
		}
		s.wantAttempts(10)
		s.wantStatus(sagalog.InDoubt)
	})
}

func TestTheIndexIsRebuiltFromTheEntries(t *testing.T) {
	eachShop(t, func(s *shop) {
		s.wantIs(s.run(calls(nil, s.wire())), sagalog.ErrWaiting)
		must(s, s.journal.Run(s.Context(), "done", calls(nil)))
		_, err := s.journal.Append(s.Context(), sagalog.Record{SagaID: "plain", Phase: "NOTE"})
		must(s, err)
		const dump = `SELECT saga_id || ' ' || stage || ' ' || began_at || ' ' || due_at FROM sagalog_sagas ORDER BY 1`
		want := s.db.Query(s, dump)
		must(s, s.db.Exec(`UPDATE sagalog_sagas SET stage = 'undone', due_at = 0, seq = 99`))

		e := engine.New(s.db.AsApplication(s).Store(s), time.Now, slog.New(slog.DiscardHandler))
		defer e.Close()
		n, err := e.Reindex(s.Context())
		if got := s.db.Query(s, dump); err != nil || n != 2 || !slices.Equal(got, want) {
			s.Errorf("rebuilt %d as %q, %v; want %q", n, got, err, want)
		}
	})
}

func TestTheJournalsOwnSagaGoesOnOnceItIsImportedAndAdopted(t *testing.T) {
	eachShop(t, func(s *shop) {
		s.wantIs(s.run(calls(nil, s.tool("a"), s.wire())), sagalog.ErrWaiting)
		s.approve()
		exported := s.entries()
		s.db.Tamper(s, `DELETE FROM sagalog_entries; DELETE FROM sagalog_sagas`)
		_, err := s.process().Import(s.Context(), exported)
		must(s, err)
		storetest.Intact(s, s.journal)
		s.wantIs(s.journal.Approve(s.Context(), "s", 4, ops), sagalog.ErrNotAdopted)
		adoption := engine.Adoption{Adoption: saga.Adoption{By: "ops", Moved: true}, SagaIDs: []string{"s"}}
		must(s, (*runner.Runner)(s.journal).Engine().Review().Adopt(s.Context(), adoption, func(string, *engine.Summary, error) {}))
		// An export has no MACs, so its approval is asked for again.
		s.wantIs(s.run(calls(nil, s.tool("a"), s.wire())), sagalog.ErrWaiting)
		s.approve()
		must(s, s.run(calls(nil, s.tool("a"), s.wire())))
		s.wantEffects("a 1", "wire 2")
	})
}

func TestEventsAreLoggedWithoutInputs(t *testing.T) {
	eachShop(t, func(s *shop) {
		var log strings.Builder
		j := s.process(sagalog.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
		body := calls(nil, s.tool("charge"), s.plain("mail"), s.wire())
		s.wantIs(j.Run(s.Context(), "s", body), sagalog.ErrWaiting)
		must(s, j.Reject(s.Context(), "s", 6, ops))
		s.aborted(j.Run(s.Context(), "s", body))
		for _, want := range []string{
			`msg="approval requested" saga=s seq=6 tool=wire`, `msg="call rejected" saga=s seq=7 call=6 tool=wire by=ops reason="looks right"`,
			`msg="call undone" saga=s seq=9 call=2 tool=charge`, `level=ERROR msg="saga left dirty" saga=s`,
		} {
			if !strings.Contains(log.String(), want) || strings.Contains(log.String(), "charge-1") {
				s.Errorf("want %s, and no result, in\n%s", want, &log)
			}
		}
	})
}
