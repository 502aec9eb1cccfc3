package sagalog_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/test/storetest"
)

// A watched store lets a test refuse a write, and count what a journal asks for.
type watched struct {
	store.Store
	before         func(store.Batch) error
	after          func()
	inserts, reads atomic.Int64
}

func (w *watched) Insert(ctx context.Context, b store.Batch) error {
	if w.before != nil {
		if err := w.before(b); err != nil {
			return err
		}
	}
	w.inserts.Add(1)
	err := w.Store.Insert(ctx, b)
	if w.after != nil {
		w.after()
	}
	return err
}

func (w *watched) Heads(ctx context.Context, ids []string) (map[string]store.Head, error) {
	w.reads.Add(1)
	return w.Store.Heads(ctx, ids)
}

func (w *watched) Scan(ctx context.Context, r store.Range) iter.Seq2[*store.Row, error] {
	w.reads.Add(1)
	return w.Store.Scan(ctx, r)
}

// refusing returns a journal that cannot store entries of one phase.
func (s *shop) refusing(phase string) *sagalog.Journal {
	return storetest.Journal(s, &watched{Store: s.db.Store(s), before: func(b store.Batch) error {
		if b.Entries[0].Phase == phase {
			return errors.New("disk full")
		}
		return nil
	}})
}

// swallowing returns a body that calls each tool and minds no error.
func swallowing(tools ...*sagalog.Tool[int, string]) func(context.Context) error {
	return func(ctx context.Context) error {
		for i, tool := range tools {
			_, _ = tool.Call(ctx, i+1)
		}
		return nil
	}
}

func TestTheIntentIsOnDiskBeforeTheEffect(t *testing.T) {
	eachShop(t, func(s *shop) {
		var seen []string
		must(s, s.run(calls(nil, sagalog.NewTool("a", func(context.Context, int) (string, error) {
			seen = s.db.Query(s, `SELECT phase || ' ' || input FROM sagalog_entries_text WHERE seq = 2`)
			return "", nil
		}))))
		if len(seen) != 1 || seen[0] != "INTENT 1" {
			s.Errorf("another connection saw %q while the tool ran", seen)
		}
	})
}

func TestAToolDoesNotRunIfItsIntentCannotBeRecorded(t *testing.T) {
	eachShop(t, func(s *shop) {
		s.wantIs(s.refusing("INTENT").Run(s.Context(), "s", swallowing(s.tool("a"))), sagalog.ErrSuspended)
		s.wantEffects()
		must(s, s.run(calls(nil, s.tool("a"))))
		s.wantEffects("a 1")
	})
}

func TestAnOutcomeThatCannotBeRecordedUndoesNothingAndIsNotRepeated(t *testing.T) {
	eachShop(t, func(s *shop) {
		body := calls(nil, s.tool("a"), s.tool("b"))
		s.wantIs(s.refusing("EXECUTED").Run(s.Context(), "s", body), sagalog.ErrSuspended, sagalog.ErrInDoubt)
		s.wantIs(s.run(body), sagalog.ErrSuspended)
		s.wantStatus(sagalog.Running)
		if err := s.journal.Resolve(s.Context(), "s", 2, sagalog.Resolution{By: "ops", DidNot: true}); err == nil {
			s.Fatal("a call that may still be running was given leave to run again")
		}
		s.pass(6 * time.Minute)
		s.wantStatus(sagalog.InDoubt)
		s.wantIs(s.run(body), sagalog.ErrInDoubt)
		s.wantEffects("a 1")
	})
}

func TestACallOutsideASagaIsAnError(t *testing.T) {
	eachShop(t, func(s *shop) {
		a := s.tool("a")
		s.wantIs(calls(nil, a)(s.Context()), sagalog.ErrNoSaga)
		var leaked context.Context
		nested := sagalog.NewTool("outer", func(ctx context.Context, _ int) (string, error) { return a.Call(ctx, 1) })
		must(s, s.run(func(ctx context.Context) error {
			leaked = context.WithoutCancel(ctx)
			s.wantIs(calls(nil, nested)(ctx), sagalog.ErrNoSaga)
			return nil
		}))
		s.wantIs(calls(nil, a)(leaked), sagalog.ErrNoSaga)
		s.wantEffects()
	})
}

func TestAToolOfALoopMayCallAnother(t *testing.T) {
	eachShop(t, func(s *shop) {
		ctx, saga := s.begin()
		agent := sagalog.NewTool("agent", func(ctx context.Context, n int) (string, error) { return s.tool("a").Call(ctx, n) }).ReadOnly()
		must(s, calls(nil, agent)(ctx))
		_, err := saga.Abort(ctx, "no")
		must(s, err)
		s.wantEffects("a 1", "undo a-1")
	})
}

func TestAnOutcomeIsRecordedAfterTheContextIsCancelled(t *testing.T) {
	eachShop(t, func(s *shop) {
		ctx, cancel := context.WithCancel(s.Context())
		must(s, s.journal.Run(ctx, "s", calls(nil, sagalog.NewTool("a", func(context.Context, int) (string, error) {
			cancel()
			return "done", nil
		}))))
		s.wantPhases("STARTED INTENT EXECUTED COMPLETED")
	})
}

func TestAResultThatCannotBeKeptIsRecordedByDigestAndNeverPassedOn(t *testing.T) {
	eachShop(t, func(s *shop) {
		undone := 0
		for id, result := range map[string]any{"large": strings.Repeat("x", chain.MaxData), "channel": make(chan int), "bytes": "caf\xe9"} {
			odd := sagalog.NewTool("odd", func(context.Context, int) (any, error) { return result, nil }).
				Undo(func(context.Context, int, any) error { undone++; return nil })
			body := func(ctx context.Context) error {
				got, err := odd.Call(ctx, 1)
				if err == nil && got != result {
					s.Errorf("%s: the caller did not get the result", id)
				}
				return err
			}
			must(s, s.journal.Run(s.Context(), id, body))
			if e := storetest.Collect(s, s.journal.Entries(s.Context(), id))[2]; e.Phase != "EXECUTED" || !strings.Contains(string(e.Payload), `"resultDigest":"`) {
				s.Fatalf("%s: recorded as %s %.80s", id, e.Phase, e.Payload)
			}
			s.wantIs(s.journal.Run(s.Context(), id, body), sagalog.ErrSuspended)

			for _, tool := range []*sagalog.Tool[int, any]{odd, odd.UndoWithGaps()} {
				before, other := undone, s.process()
				must(s, other.Register(tool))
				report, err := other.Undo(s.Context(), id, sagalog.UndoOptions{})
				if must(s, err); (tool == odd) != (len(report.Left) == 1) || (tool == odd) != (undone == before) {
					s.Errorf("%s: %+v after %d undos", id, report, undone-before)
				}
			}
		}
	})
}

func TestAnInputThatCannotBeRecordedIsRefused(t *testing.T) {
	eachShop(t, func(s *shop) {
		run := func(context.Context, string) (string, error) { s.did("ran"); return "", errBoom }
		must(s, s.run(func(ctx context.Context) error {
			_, large := sagalog.NewJSONTool("a", run).Call(ctx, strings.Repeat("x", chain.MaxData+1))
			_, bytes := sagalog.NewTool("a", run).Call(ctx, "caf\xe9")
			_, unseen := sagalog.NewJSONTool("a", run).NeedsApproval(time.Hour).Call(ctx, "caf\xe9")
			if large == nil || bytes == nil || unseen == nil {
				s.Errorf("errors: %v; %v; %v", large, bytes, unseen)
			}
			return nil
		}))
		s.wantEffects()
		s.wantPhases("STARTED COMPLETED")
	})
}

func TestJSONTextComesBackByteForByte(t *testing.T) {
	texts := []string{"", "null", `{"b": 1,  "a":12345678901234567890, "a":"<\u00e9\ud800>"}`, " {} \n", "Error: no such user", "caf\xe9\x00", `"quoted"`,
		strings.Repeat("[", 10000) + strings.Repeat("]", 10000)}
	eachShop(t, func(s *shop) {
		var undone []string
		echo := sagalog.NewJSONTool("echo", func(_ context.Context, text string) (string, error) { return text, nil }).
			Undo(func(_ context.Context, in, out string) error { undone = append(undone, in, out); return nil })
		for _, end := range []error{sagalog.ErrSuspended, errBoom} {
			s.wantIs(s.run(func(ctx context.Context) error {
				for _, text := range texts {
					if got, err := echo.Call(ctx, text); err != nil || got != text {
						s.Errorf("%.80q came back as %.80q, %v", text, got, err)
					}
				}
				return end
			}), end)
		}
		for i, text := range texts {
			if at := len(undone) - 2*i - 2; at < 0 || undone[at] != text || undone[at+1] != text {
				s.Errorf("the undo did not get %.80q", text)
			}
		}
	})
}

func failing(name string, err error) *sagalog.Tool[int, string] {
	return sagalog.NewTool(name, func(context.Context, int) (string, error) { return "", err })
}

func TestAFailedCallLetsTheSagaGoOn(t *testing.T) {
	eachShop(t, func(s *shop) {
		must(s, s.run(swallowing(s.tool("a"), failing("b", errBoom), s.tool("c"))))
		s.wantEffects("a 1", "c 3")
		s.wantStatus(sagalog.Completed)
	})
}

func TestFailFastMakesAnyFailureFatal(t *testing.T) {
	eachShop(t, func(s *shop) {
		err := s.run(swallowing(s.tool("a"), failing("b", errBoom), s.tool("c")), sagalog.FailFast())
		s.aborted(err)
		s.wantIs(err, errBoom)
		s.wantEffects("a 1", "undo a-1")
	})
}

func TestOnlyNamedErrorsAreRetriedUnderOneKey(t *testing.T) {
	errBusy := errors.New("busy")
	eachShop(t, func(s *shop) {
		keys := map[string]bool{}
		script := []error{errBusy, fmt.Errorf("again: %w", errBusy), nil, errBoom, errBusy, errBusy, errBusy}
		flaky := sagalog.NewTool("flaky", func(ctx context.Context, _ int) (_ string, err error) {
			keys[sagalog.IdempotencyKey(ctx)] = true
			err, script = script[0], script[1:]
			return "", err
		}).Retry(3, time.Millisecond, errBusy)
		for range 2 { // the second time is a replay
			must(s, s.run(func(ctx context.Context) error {
				for i, want := range []error{nil, errBoom, errBusy} {
					_, err := flaky.Call(ctx, i)
					s.wantIs(err, want)
				}
				return nil
			}))
		}
		if len(script) != 0 || len(keys) != 3 {
			s.Errorf("%d attempts were not made, and three calls had %d keys", len(script), len(keys))
		}
	})
}

func TestACheckRefusesACallBeforeItRunsAndAgainAfterApproval(t *testing.T) {
	eachShop(t, func(s *shop) {
		limit := 10
		wire := s.tool("wire").NeedsApproval(time.Hour).Check(func(_ context.Context, n int) error {
			if n > limit {
				return errBoom
			}
			return nil
		})
		body := func(ctx context.Context) error {
			_, err := wire.Call(ctx, 11)
			s.wantIs(err, sagalog.ErrRefused, errBoom)
			_, err = wire.Call(ctx, 10)
			return err
		}
		s.wantIs(s.run(body), sagalog.ErrWaiting)
		s.approve()
		limit = 5
		s.wantIs(s.run(body), sagalog.ErrRefused)
		s.wantEffects()
		s.wantPhases("STARTED REFUSED AWAITING_APPROVAL APPROVED REFUSED ABORTED")
	})
}

func TestACallThatTimedOutWasCancelledOrPanickedIsInDoubt(t *testing.T) {
	for name, end := range map[string]func(context.Context, context.CancelFunc) error{
		"timeout":       func(ctx context.Context, _ context.CancelFunc) error { <-ctx.Done(); return errors.New("gave up") },
		"its own clock": func(context.Context, context.CancelFunc) error { return fmt.Errorf("read: %w", os.ErrDeadlineExceeded) },
		"cancelled":     func(ctx context.Context, cancel context.CancelFunc) error { cancel(); <-ctx.Done(); return ctx.Err() },
		"panic":         func(context.Context, context.CancelFunc) error { panic("oops") },
		"says so":       func(context.Context, context.CancelFunc) error { return fmt.Errorf("%w: reset", sagalog.ErrInDoubt) },
	} {
		t.Run(name, func(t *testing.T) {
			eachShop(t, func(s *shop) {
				ctx, cancel := context.WithCancel(s.Context())
				defer cancel()
				charge := sagalog.NewTool("charge", func(ctx context.Context, _ int) (string, error) {
					s.did("charge")
					return "", end(ctx, cancel)
				}).Undo(s.undo).RetryIf(3, 0, func(error) bool { return true })
				if name == "timeout" {
					charge = charge.Timeout(time.Millisecond)
				}
				tools := []*sagalog.Tool[int, string]{s.tool("a"), charge, s.tool("b")}
				s.wantIs(s.journal.Run(ctx, "s", swallowing(tools...)), sagalog.ErrSuspended, sagalog.ErrInDoubt)
				s.wantIs(s.run(calls(nil, tools...)), sagalog.ErrSuspended, sagalog.ErrInDoubt)
				s.wantEffects("a 1", "charge")
				s.wantStatus(sagalog.InDoubt)

				must(s, s.journal.Resolve(s.Context(), "s", 4, sagalog.Resolution{By: "ops", Happened: true}))
				s.wantIs(s.run(calls(nil, tools...)), sagalog.ErrSuspended) // for want of its result
				must(s, s.journal.Resolve(s.Context(), "s", 4, sagalog.Resolution{By: "ops", Happened: true, Result: []byte(`"ch_1"`)}))
				s.wantIs(s.journal.Resolve(s.Context(), "s", 4, sagalog.Resolution{By: "ops", DidNot: true}), sagalog.ErrDecided)
				s.wantLeft(s.aborted(s.run(calls(errBoom, tools...))))
				s.wantEffects("a 1", "charge", "b 3", "undo b-3", "undo ch_1", "undo a-1")
			})
		})
	}
}

// scripted returns a tool that ends with each of the errors in turn.
func (s *shop) scripted(errs ...error) *sagalog.Tool[int, string] {
	return sagalog.NewTool("charge", func(ctx context.Context, _ int) (_ string, err error) {
		s.did("%s", sagalog.IdempotencyKey(ctx))
		err, errs = errs[0], errs[1:]
		return "ch", err
	})
}

func (s *shop) wantAttempts(n int) {
	s.Helper()
	if keys := s.ledger(); len(keys) != n || len(slices.Compact(keys)) != 1 {
		s.Fatalf("attempts were made under the keys %q, want %d under one", s.ledger(), n)
	}
}

func TestACallThatDidNotHappenRunsAgain(t *testing.T) {
	eachShop(t, func(s *shop) {
		body := calls(nil, s.scripted(context.DeadlineExceeded, nil))
		s.wantIs(s.run(body), sagalog.ErrInDoubt)
		must(s, s.journal.Resolve(s.Context(), "s", 2, sagalog.Resolution{By: "ops", DidNot: true}))
		must(s, s.run(body))
		s.wantAttempts(2)
	})
}

func TestAnIdempotentCallInDoubtRunsAgainAndALaterFailureDoesNotClearTheDoubt(t *testing.T) {
	eachShop(t, func(s *shop) {
		body := calls(nil, s.scripted(context.DeadlineExceeded, errBoom, errBoom, nil).Idempotent())
		s.wantIs(s.run(body), sagalog.ErrInDoubt)
		s.wantStatus(sagalog.InDoubt)
		must(s, s.run(body))
		s.wantAttempts(4)
	})
}

func TestDeclaringAToolIdempotentLaterDoesNotCoverAnEarlierAttempt(t *testing.T) {
	eachShop(t, func(s *shop) {
		charge := s.scripted(context.DeadlineExceeded, nil)
		s.wantIs(s.run(calls(nil, charge)), sagalog.ErrInDoubt)
		s.wantIs(s.run(calls(nil, charge.Idempotent())), sagalog.ErrInDoubt)
		s.wantAttempts(1)
	})
}

func TestAReadOnlyCallThatTimesOutOnlyFails(t *testing.T) {
	eachShop(t, func(s *shop) {
		must(s, s.run(swallowing(failing("search", context.DeadlineExceeded).ReadOnly(), s.tool("a"))))
		s.wantEffects("a 2")
	})
}

func TestALoopThatRepeatsACallInDoubtDoesNotRunItTwice(t *testing.T) {
	eachShop(t, func(s *shop) {
		ctx, saga := s.begin()
		charge := s.scripted(context.DeadlineExceeded, nil)
		s.wantIs(calls(nil, charge)(ctx), sagalog.ErrInDoubt)
		s.wantIs(calls(nil, charge)(ctx), sagalog.ErrInDoubt)
		s.wantIs(saga.Commit(ctx), sagalog.ErrSuspended, sagalog.ErrInDoubt)
		s.wantAttempts(1)
		report, err := saga.Abort(ctx, "giving up")
		must(s, err)
		s.wantLeft(report, "charge: outcome unknown")
	})
}

func TestACallCostsTwoAppendsAndNoRead(t *testing.T) {
	eachShop(t, func(s *shop) {
		w := &watched{Store: s.db.Store(s)}
		a := s.tool("a")
		must(s, storetest.Journal(s, w).Run(s.Context(), "s", calls(nil, a, a, a, a, a)))
		if inserts, reads := w.inserts.Load(), w.reads.Load(); inserts != 2+2*5 || reads != 0 {
			s.Errorf("a saga of five calls took %d commits and %d reads", inserts, reads)
		}
	})
}
