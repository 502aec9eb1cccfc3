package sagalog_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/test/storetest"
)

func TestRunningAgainReturnsRecordedResultsByOccurrence(t *testing.T) {
	eachShop(t, func(s *shop) {
		issued := 0
		ticket := sagalog.NewTool("ticket", func(context.Context, struct{}) (int, error) { issued++; return issued, nil })
		for _, run := range []struct {
			calls int
			end   error
		}{{2, sagalog.ErrSuspended}, {3, nil}, {3, nil}} {
			var got []int
			s.wantIs(s.process().Run(s.Context(), "s", func(ctx context.Context) error {
				for range run.calls {
					n, err := ticket.Call(ctx, struct{}{})
					must(s, err)
					got = append(got, n)
				}
				return run.end
			}), run.end)
			if !slices.Equal(got, []int{1, 2, 3}[:run.calls]) || issued != run.calls {
				s.Fatalf("got tickets %v after %d were issued", got, issued)
			}
		}
	})
}

func TestALargeIntegerInAnInterfaceSurvivesAnUndo(t *testing.T) {
	eachShop(t, func(s *shop) {
		type object = map[string]any
		a := sagalog.NewTool("a", func(_ context.Context, in object) (object, error) { return object{"n": 1}, nil }).
			Undo(func(_ context.Context, in, out object) error { s.did("%v %T", in["id"], out["n"]); return nil })
		s.aborted(s.run(func(ctx context.Context) error {
			_, err := a.Call(ctx, object{"id": int64(1<<53 + 1)})
			return errors.Join(err, errBoom)
		}))
		s.wantEffects("9007199254740993 float64")
	})
}

func TestABodyThatDivergesStopsBeforeAnyNewEffect(t *testing.T) {
	eachShop(t, func(s *shop) {
		stamp := 0
		body := func(ctx context.Context) error {
			stamp++
			_, _ = s.tool("a").Call(ctx, stamp)
			_, _ = s.tool("wire").NeedsApproval(time.Hour).Call(ctx, 1)
			return nil
		}
		s.wantIs(s.run(body), sagalog.ErrWaiting)
		s.approve()
		s.wantIs(s.run(body), sagalog.ErrSuspended, sagalog.ErrDiverged)
		s.wantIs(s.run(calls(nil)), sagalog.ErrDiverged)
		s.wantEffects("a 1")
		s.wantPhases("STARTED INTENT EXECUTED AWAITING_APPROVAL APPROVED")
	})
}

func TestACompletedSagaTakesNoNewCall(t *testing.T) {
	eachShop(t, func(s *shop) {
		must(s, s.run(calls(nil, s.tool("a"))))
		s.wantIs(s.run(calls(nil, s.tool("a"), s.tool("b"))), sagalog.ErrDiverged)
		s.wantIs(s.run(calls(errBoom, s.tool("a"))), errBoom)
		s.wantEffects("a 1")
		s.wantStatus(sagalog.Completed)
	})
}

func TestARenamedToolStillReplays(t *testing.T) {
	eachShop(t, func(s *shop) {
		s.wantIs(s.run(calls(sagalog.ErrSuspended, s.tool("old"))), sagalog.ErrSuspended)
		renamed := s.tool("new").Formerly("old")
		must(s, s.run(calls(nil, renamed, renamed)))
		s.wantEffects("old 1", "new 2")
	})
}

func TestASiblingDoesNotRunAgainAfterAPauseForApproval(t *testing.T) {
	eachShop(t, func(s *shop) {
		began := make(chan struct{})
		waited := make(chan struct{})
		wake := sync.OnceFunc(func() { close(waited) })
		slow := sagalog.NewTool("slow", func(ctx context.Context, _ int) (string, error) {
			close(began)
			<-waited // by when the group's context is cancelled
			time.Sleep(10 * time.Millisecond)
			s.did("slow")
			return "", ctx.Err()
		})
		body := func(ctx context.Context) error {
			group, ctx := errgroup.WithContext(ctx)
			group.Go(func() error { return calls(nil, slow, s.tool("next"))(ctx) })
			group.Go(func() error {
				<-began
				context.AfterFunc(ctx, wake)
				return calls(nil, s.tool("wire").NeedsApproval(time.Hour))(ctx)
			})
			return group.Wait()
		}
		s.wantIs(s.run(body), sagalog.ErrWaiting)
		s.wantEffects("slow")
		s.wantStatus(sagalog.Waiting)
		s.approve()
		must(s, s.run(body))
		if got := slices.Sorted(slices.Values(s.ledger())); !slices.Equal(got, []string{"next 2", "slow", "wire 1"}) {
			s.Errorf("effects: %q", got)
		}
	})
}

func TestParallelCallsReplayInAnyOrder(t *testing.T) {
	eachShop(t, func(s *shop) {
		for _, n := range []int{20, 40} {
			s.wantIs(s.run(func(ctx context.Context) error {
				var group errgroup.Group
				for i := range n {
					group.Go(func() error {
						got, err := s.tool("a").Call(ctx, i%30)
						if want := fmt.Sprint("a-", i%30); err == nil && got != want {
							return fmt.Errorf("got %q, want %q", got, want)
						}
						return err
					})
				}
				return cmp.Or(group.Wait(), sagalog.ErrSuspended)
			}), sagalog.ErrSuspended)
			if got := len(s.ledger()); got != n {
				s.Fatalf("%d calls had %d effects", n, got)
			}
		}
	})
}

func TestInALoopEachCallIsNewUnlessItHasAKey(t *testing.T) {
	eachShop(t, func(s *shop) {
		a := s.tool("a")
		for range 2 { // a second handle, as after a restart
			ctx, _ := s.begin()
			_, err := a.Call(ctx, 1)
			must(s, err)
			if got, err := a.CallWithKey(ctx, "k", 2); err != nil || got != "a-2" {
				s.Fatalf("got %q, %v", got, err)
			}
			if _, err := a.CallWithKey(ctx, "k", 999); err == nil {
				s.Fatal("a key was taken for another input")
			}
		}
		s.wantEffects("a 1", "a 2", "a 1")
	})
}

func TestASagaIsRunOnlyInTheWayInWhichItBegan(t *testing.T) {
	eachShop(t, func(s *shop) {
		order := sagalog.NewWorkflow("order", func(ctx context.Context, n int) error { return calls(nil, s.tool("a"))(ctx) })
		must(s, order.Start(s.Context(), s.journal, "s", 1))
		must(s, order.Start(s.Context(), s.journal, "s", 1))
		_, _, asLoop := s.journal.Begin(s.Context(), "s")
		_, appended := s.journal.Append(s.Context(), sagalog.Record{SagaID: "s", Phase: "APPROVED"})
		for i, err := range []error{order.Run(s.Context(), s.journal, "s", 2), s.run(calls(nil, s.tool("a"))), asLoop, appended} {
			if err == nil {
				s.Errorf("way %d was accepted", i)
			}
		}
		s.wantPhases("STARTED")
	})
}

func TestAnImportedOrAppendedSagaIsNeverResumedOrUndone(t *testing.T) {
	eachShop(t, func(s *shop) {
		tools := []*sagalog.Tool[int, string]{s.tool("charge"), s.tool("wire").NeedsApproval(time.Hour)}
		s.wantIs(s.run(calls(nil, tools...)), sagalog.ErrWaiting)
		staging := storetest.New(s, s.db.Pick("sqlite", "postgres")).Journal(s)
		must(s, staging.Register(tools[0], tools[1]))
		_, err := staging.Import(s.Context(), s.entries())
		must(s, err)
		_, err = staging.Append(s.Context(), sagalog.Record{SagaID: "plain", ToolName: "charge", Phase: "EXECUTED"})
		must(s, err)

		for id, want := range map[string]error{"s": sagalog.ErrNotRun, "plain": sagalog.ErrNotRun, "none": sagalog.ErrUnknownSaga} {
			_, err := staging.Undo(s.Context(), id, sagalog.UndoOptions{})
			s.wantIs(err, want)
			s.wantIs(staging.Approve(s.Context(), id, 4, ops), want)
			s.wantIs(staging.Resolve(s.Context(), id, 2, sagalog.Resolution{By: "ops", Happened: true}), want)
			if id != "none" {
				s.wantIs(staging.Run(s.Context(), id, calls(nil, tools...)), want)
			}
		}
		must(s, staging.WorkOnce(s.Context()))
		if n := storetest.Intact(s, staging); n != 5 || len(storetest.Collect(s, staging.Approvals(s.Context()))) != 0 {
			s.Errorf("the copy has %d entries, or asks for approval", n)
		}
		s.wantEffects("charge 1")
	})
}

func TestASagaWhoseChainIsBrokenIsNeitherResumedNorUndone(t *testing.T) {
	eachShop(t, func(s *shop) {
		tools := []*sagalog.Tool[int, string]{s.tool("charge"), s.tool("wire").NeedsApproval(time.Hour)}
		must(s, s.journal.Register(tools[0]))
		ctx, live := s.begin()
		s.wantIs(calls(nil, tools...)(ctx), sagalog.ErrWaiting)
		s.db.Tamper(s, `UPDATE sagalog_entries SET input = `+s.db.Pick(`CAST('999' AS BLOB)`, `'999'`)+` WHERE seq = 2`)

		_, undo := s.journal.Undo(s.Context(), "s", sagalog.UndoOptions{})
		_, _, begin := s.journal.Begin(s.Context(), "s")
		var listing error
		for _, err := range s.journal.Approvals(s.Context()) {
			listing = err
		}
		_, abort := live.Abort(ctx, "it read the saga before the edit")
		for i, err := range []error{undo, begin, listing, s.journal.Approve(s.Context(), "s", 4, ops), abort} {
			if f, ok := errors.AsType[*chain.Finding](err); !ok || f.Seq != 2 {
				s.Errorf("way %d: got %v, want a finding at 2", i, err)
			}
		}
		s.wantEffects("charge 1")
		s.wantStatus(sagalog.Damaged)
	})
}
