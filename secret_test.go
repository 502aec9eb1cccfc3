package sagalog_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
)

var secrets = sagalog.WithSecrets([]byte("sixteen or more random bytes"), "pin", "api_key")

type (
	card struct {
		Number string
		PIN    int
	}
	payment struct{ Cards [][]card }
)

var visa = payment{[][]card{{{"4242", 918273}}}}

func TestASecretReachesNeitherTheJournalNorTheLog(t *testing.T) {
	eachShop(t, func(s *shop) {
		var log strings.Builder
		j := s.process(secrets, sagalog.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
		pay := sagalog.NewTool("pay", func(_ context.Context, p payment) (map[string]string, error) {
			s.did("pay %d", p.Cards[0][0].PIN)
			return map[string]string{"apiKey": "sk-live", "body": `{"pin":"5544"}`, "echo": "used 918273"}, nil
		}).Undo(func(context.Context, payment, map[string]string) error { s.did("undo"); return nil })
		declined := sagalog.NewTool("declined", func(_ context.Context, p payment) (int, error) { return 0, fmt.Errorf("bad card %v", p) })
		s.wantLeft(s.aborted(j.Run(s.Context(), "s", func(ctx context.Context) error {
			if got, err := pay.Call(ctx, visa); err != nil || got["apiKey"] != "sk-live" {
				s.Errorf("the caller got %v, %v", got, err)
			}
			_, err := declined.Call(ctx, visa)
			return err
		})), "pay: undo failed")
		s.wantEffects("pay 918273")

		plain, err := json.Marshal(visa)
		must(s, err)
		stored := strings.Join(s.db.Query(s, `SELECT input || payload FROM sagalog_entries_text`), "\n")
		for _, secret := range []string{" 918273", ":918273", "sk-live", `"5544`, fmt.Sprintf("%x", sha256.Sum256(plain))} {
			if strings.Contains(stored+log.String(), secret) {
				s.Errorf("%s is in\n%s\n%s", secret, stored, &log)
			}
		}
		if !strings.Contains(stored, `{"Cards":[[{"Number":"4242","PIN":"[redacted]"}]]}`) {
			s.Errorf("the rest of the input is not in\n%s", stored)
		}
	})
}

func TestAnApprovalIsBoundToTheSecretThatItHides(t *testing.T) {
	eachShop(t, func(s *shop) {
		pay := sagalog.NewTool("pay", func(_ context.Context, c card) (string, error) { s.did("pay %d", c.PIN); return "ok", nil }).
			NeedsApproval(time.Hour).UndoWithGaps().
			Undo(func(_ context.Context, c card, _ string) error { s.did("undo %v", c); return nil })
		ctx, saga, err := s.process(secrets).Begin(s.Context(), "s")
		must(s, err)
		send := func(pin int) error { _, err := pay.Call(ctx, card{"4242", pin}); return err }
		s.wantIs(send(1111), sagalog.ErrWaiting)
		if a := s.approvals()[0]; a.Input != `{"Number":"4242","PIN":"[redacted]"}` || !slices.Equal(a.Redacted, []string{"pin"}) {
			s.Errorf("the approver sees %+v", a)
		}
		s.approve()
		s.wantIs(send(2222), sagalog.ErrWaiting)
		must(s, send(1111))
		_, err = saga.Abort(ctx, "no")
		must(s, err)
		s.wantEffects("pay 1111", "undo {4242 0}")
	})
}

func TestNobodyIsAskedAfterAResultThatIsRedacted(t *testing.T) {
	eachShop(t, func(s *shop) {
		issue := sagalog.NewTool("issue", func(context.Context, int) (card, error) { s.did("issue"); return card{"4242", 1234}, nil })
		err := s.process(secrets).Run(s.Context(), "s", func(ctx context.Context) error {
			c, _ := issue.Call(ctx, 1)
			_, err := s.wire().Call(ctx, len(c.Number))
			return err
		})
		if s.wantIs(err, sagalog.ErrRefused); !strings.Contains(err.Error(), `without the secret "pin"`) {
			s.Errorf("the error does not name the secret: %v", err)
		}
		s.wantPhases("STARTED INTENT EXECUTED REFUSED ABORTED")
	})
}

func TestARedactedResolutionIsNotHandedToAnUndo(t *testing.T) {
	eachShop(t, func(s *shop) {
		j := s.process(secrets)
		issue := sagalog.NewTool("issue", func(context.Context, int) (map[string]string, error) { return nil, sagalog.ErrInDoubt }).
			Undo(func(_ context.Context, _ int, card map[string]string) error { s.did("cancel %v", card); return nil })
		must(s, j.Register(issue))
		s.wantIs(j.Run(s.Context(), "s", func(ctx context.Context) error { _, err := issue.Call(ctx, 1); return err }), sagalog.ErrInDoubt)
		must(s, j.Resolve(s.Context(), "s", 2, sagalog.Resolution{By: "ops", Happened: true, Result: []byte(`{"pin":"1234"}`)}))
		report, err := j.Undo(s.Context(), "s", sagalog.UndoOptions{})
		must(s, err)
		s.wantLeft(report, "issue: undo failed")
		s.wantEffects()
	})
}

func TestNothingRunsWithAWeakKeyOrASecretThatAWorkerWouldNeed(t *testing.T) {
	eachShop(t, func(s *shop) {
		weak := s.process(sagalog.WithSecrets([]byte("short"), "pin")).Run(s.Context(), "s", calls(nil, s.tool("a")))
		order := sagalog.NewWorkflow("order", func(context.Context, card) error { return nil })
		if err := order.Start(s.Context(), s.process(secrets), "s", card{"4242", 1234}); err == nil || weak == nil {
			s.Errorf("errors: %v; %v", weak, err)
		}
		_, err := s.journal.Status(s.Context(), "s")
		s.wantIs(err, sagalog.ErrUnknownSaga)
	})
}
