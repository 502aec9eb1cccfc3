package sagalog_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sagalog/sagalog"
)

func (s *shop) wire() *sagalog.Tool[int, string] { return s.plain("wire").NeedsApproval(time.Hour) }

func TestAnApprovalSurvivesARestartAndRecordsWhoAndWhy(t *testing.T) {
	eachShop(t, func(s *shop) {
		body := swallowing(s.tool("a"), s.wire(), s.tool("b"))
		for range 2 {
			s.wantIs(s.process().Run(s.Context(), "s", body), sagalog.ErrSuspended, sagalog.ErrWaiting)
		}
		s.wantEffects("a 1")
		s.wantStatus(sagalog.Waiting)
		if a := s.approvals()[0]; a.SagaID != "s" || a.Seq != 4 || a.ToolName != "wire" || a.Input != "2" || a.InputHash != fmt.Sprintf("%x", sha256.Sum256([]byte("2"))) {
			s.Errorf("the request: %+v", a)
		}
		if err := s.journal.Approve(s.Context(), "s", 4, sagalog.Decision{}); err == nil {
			s.Fatal("an approval by nobody was taken")
		}
		s.approve()
		must(s, s.process().Run(s.Context(), "s", body))
		s.wantEffects("a 1", "wire 2", "b 3")
		if got := string(s.entries()[4].Payload); !strings.Contains(got, `"call":4,`) || !strings.Contains(got, `"by":"ops","reason":"looks right"`) {
			s.Errorf("the approval is recorded as %s", got)
		}
	})
}

func TestARejectionUndoesTheSagaEvenWithoutRegisteredTools(t *testing.T) {
	eachShop(t, func(s *shop) {
		body := swallowing(s.tool("a"), s.wire(), s.tool("b"))
		s.wantIs(s.run(body), sagalog.ErrWaiting)
		must(s, s.journal.Reject(s.Context(), "s", 4, ops))
		length := len(s.entries())
		s.wantIs(s.journal.Approve(s.Context(), "s", 4, ops), sagalog.ErrDecided)
		if err := s.journal.Approve(s.Context(), "s", 2, ops); err == nil || len(s.entries()) != length {
			s.Fatal("a decision that cannot be made was taken")
		}
		err := s.process().Run(s.Context(), "s", body)
		s.wantLeft(s.aborted(err))
		s.wantIs(err, sagalog.ErrRejected)
		s.wantEffects("a 1", "undo a-1")
	})
}

func TestAnApprovalFor100IsNotUsedFor999OrTwice(t *testing.T) {
	eachShop(t, func(s *shop) {
		ctx, saga := s.begin()
		send := func(n int) error { _, err := s.wire().Call(ctx, n); return err }
		s.wantIs(send(100), sagalog.ErrWaiting)
		s.wantIs(send(100), sagalog.ErrWaiting) // opens no second request
		s.approve()
		s.wantIs(send(999), sagalog.ErrWaiting)
		_, err := s.plain("other").NeedsApproval(time.Hour).Call(ctx, 100)
		s.wantIs(err, sagalog.ErrWaiting)
		s.wantEffects()

		var group errgroup.Group
		for range 8 {
			group.Go(func() error {
				if err := send(100); !errors.Is(err, sagalog.ErrWaiting) {
					return err
				}
				return nil
			})
		}
		must(s, group.Wait())
		s.wantEffects("wire 100")
		s.wantIs(saga.Commit(ctx), sagalog.ErrWaiting)
		if n := len(s.approvals()); n != 3 {
			s.Errorf("%d requests are open, want those for 999, for the other tool, and for a second 100", n)
		}
	})
}

func TestWhatRunsIsWhatTheApproverWasShown(t *testing.T) {
	type transfer struct {
		Amount *int
		Note   string `json:"-"`
		to     string
	}
	eachShop(t, func(s *shop) {
		amount := 100
		wire := sagalog.NewTool("wire", func(_ context.Context, t transfer) (struct{}, error) {
			s.did("%d %q %q", *t.Amount, t.Note, t.to)
			return struct{}{}, nil
		}).NeedsApprovalIf(time.Hour, func(t transfer) bool { return *t.Amount >= 100 })
		run := background(func() error {
			return s.run(func(ctx context.Context) error {
				small := 99
				_, err := wire.Call(ctx, transfer{Amount: &small})
				_, err2 := wire.Call(ctx, transfer{&amount, "unseen", "unseen"})
				return errors.Join(err, err2)
			}, sagalog.WaitForApproval(time.Hour))
		})
		s.eventually("the request", func() bool { return len(s.approvals()) == 1 })
		if got := s.approvals()[0].Input; got != `{"Amount":100}` {
			s.Errorf("the approver sees %s", got)
		}
		amount = 999
		s.approve()
		must(s, run())
		s.wantEffects(`99 "" ""`, `100 "" ""`)
	})
}

func TestOfTwoRacingDecisionsOneWins(t *testing.T) {
	eachShop(t, func(s *shop) {
		first, second := s.process(), s.process()
		for i := range 20 {
			id, before := fmt.Sprint("race-", i), len(s.ledger())
			s.wantIs(s.journal.Run(s.Context(), id, calls(nil, s.wire())), sagalog.ErrWaiting)
			approve := background(func() error { return first.Approve(s.Context(), id, 2, ops) })
			reject := background(func() error { return second.Reject(s.Context(), id, 2, ops) })
			if (approve() == nil) == (reject() == nil) {
				s.Fatalf("approve: %v; reject: %v", approve(), reject())
			}
			s.wantIs(errors.Join(approve(), reject()), sagalog.ErrDecided)
			err := s.journal.Run(s.Context(), id, calls(nil, s.wire()))
			if ran := len(s.ledger()) > before; ran != (approve() == nil) || ran != (err == nil) {
				s.Fatalf("approve: %v; the call ran: %v; the saga: %v", approve(), ran, err)
			}
		}
	})
}

func TestAnExpiryUndoesTheSaga(t *testing.T) {
	for _, approved := range []bool{false, true} {
		t.Run(fmt.Sprint("approved=", approved), func(t *testing.T) {
			eachShop(t, func(s *shop) {
				a := s.tool("a")
				must(s, s.journal.Register(a))
				s.wantIs(s.run(calls(nil, a, s.wire())), sagalog.ErrWaiting)
				s.pass(59 * time.Minute)
				if approved {
					s.approve()
					s.pass(59 * time.Minute)
				}
				must(s, s.journal.WorkOnce(s.Context()))
				s.wantEffects("a 1")

				s.pass(2 * time.Minute)
				s.wantIs(s.journal.Approve(s.Context(), "s", 4, ops), sagalog.ErrDecided)
				if left := s.approvals(); len(left) != 0 {
					s.Errorf("still listed: %+v", left)
				}
				must(s, s.journal.WorkOnce(s.Context()))
				s.wantEffects("a 1", "undo a-1")
				s.wantStatus(sagalog.Undone)
				s.wantIs(s.run(calls(nil, a, s.wire())), sagalog.ErrRejected)
			})
		})
	}
}

func TestAnExpiredApprovalIsNotUsedThoughNoWorkerRuns(t *testing.T) {
	eachShop(t, func(s *shop) {
		ctx, saga := s.begin()
		s.wantIs(calls(nil, s.tool("a"), s.wire())(ctx), sagalog.ErrWaiting)
		s.approve()
		s.pass(2 * time.Hour)
		_, err := s.wire().Call(ctx, 2)
		s.wantIs(err, sagalog.ErrRejected)
		s.wantLeft(s.aborted(saga.Commit(ctx)))
		s.wantEffects("a 1", "undo a-1")
	})
}

func TestAnApprovedCallRunsWhileItsSiblingStillWaits(t *testing.T) {
	eachShop(t, func(s *shop) {
		body := func(ctx context.Context) error {
			var group errgroup.Group
			for n := range 2 {
				group.Go(func() error { _, err := s.wire().Call(ctx, n); return err })
			}
			return group.Wait()
		}
		ctx, cancel := context.WithCancel(s.Context())
		run := background(func() error { return s.journal.Run(ctx, "s", body, sagalog.WaitForApproval(time.Hour)) })
		s.eventually("both requests", func() bool { return len(s.approvals()) == 2 })
		cancel() // stopping a program that waits undoes nothing
		s.wantIs(run(), sagalog.ErrWaiting)

		second := s.approvals()[1]
		must(s, s.journal.Approve(s.Context(), "s", second.Seq, ops))
		s.wantIs(s.run(body), sagalog.ErrWaiting)
		s.wantEffects("wire " + second.Input)
	})
}

func TestAFailureWithdrawsTheRequestOfASiblingThatWaits(t *testing.T) {
	eachShop(t, func(s *shop) {
		err := s.run(func(ctx context.Context) error {
			group, ctx := errgroup.WithContext(ctx)
			group.Go(func() error { return calls(nil, s.tool("a"), s.wire())(ctx) })
			s.eventually("the request", func() bool { return len(s.approvals()) == 1 })
			group.Go(func() error { return errBoom })
			return group.Wait()
		}, sagalog.WaitForApproval(time.Hour))
		s.wantLeft(s.aborted(err))
		s.wantEffects("a 1", "undo a-1")
		s.wantIs(s.journal.Approve(s.Context(), "s", 4, ops), sagalog.ErrDecided)
	})
}
