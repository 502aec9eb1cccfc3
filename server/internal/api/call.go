package api

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/internal/text"
	"github.com/sagalog/sagalog/server/internal/web"
)

const (
	maxWait    = 45 * time.Second // proxies give up after a minute
	maxTimeout = 7 * 24 * time.Hour
)

// An answer tells an agent what to do about a call or an undo.
type answer struct {
	Verdict    string      `json:"verdict"`
	Seq        int64       `json:"seq"`
	Step       saga.Step   `json:"step,omitempty"`
	SagaStatus saga.Status `json:"sagaStatus"`

	Attempt        int       `json:"attempt,omitempty"`
	IdempotencyKey string    `json:"idempotencyKey,omitempty"`
	Deadline       time.Time `json:"deadline,omitzero"`
	Expires        time.Time `json:"expiresAt,omitzero"`

	ToolName string         `json:"toolName,omitempty"`
	Input    jsontext.Value `json:"input,omitempty"`
	Result   jsontext.Value `json:"result,omitempty"`
	Redacted []string       `json:"redacted,omitempty"`
	Error    string         `json:"error,omitempty"`
	By       string         `json:"by,omitempty"`
	Reason   string         `json:"reason,omitempty"`
}

var (
	verdicts = map[saga.Verdict]string{saga.Go: "go", saga.Wait: "wait", saga.Busy: "busy", saga.Unsure: "in doubt"}
	endings  = map[saga.Step]string{
		saga.Done: "done", saga.Failed: "failed", saga.Doubt: "in doubt",
		saga.Refused: "refused", saga.Rejected: "refused", saga.Expired: "refused",
	}
)

// answerOf words the engine's answer. runs are those of the call or of its undo.
func answerOf(s *engine.Saga, a engine.Answer, runs saga.Attempts) answer {
	out := answer{
		Verdict: cmp.Or(verdicts[a.Verdict], endings[runs.Step], "refused"), Seq: a.Call.Seq, Step: runs.Step,
		SagaStatus: s.Status(), IdempotencyKey: a.IdempotencyKey,
	}
	switch {
	case a.Verdict == saga.Unsure:
		out.Step, out.Error = saga.Doubt, runs.Error // also if it is only past its deadline
	case runs.Step == saga.Running:
		out.Attempt, out.Deadline = runs.Count, runs.Deadline
	default:
		out.Error = runs.Error
	}
	return out
}

type callRequest struct {
	ToolName       string         `json:"toolName"`
	Input          jsontext.Value `json:"input"`
	Key            string         `json:"key"`
	Effect         string         `json:"effect"`
	Idempotent     bool           `json:"idempotent"`
	TimeoutSeconds float64        `json:"timeoutSeconds"`
	WaitSeconds    float64        `json:"waitSeconds"`
}

var effects = map[string]saga.Effect{"": saga.Permanent, "permanent": saga.Permanent, "undoable": saga.Undoable, "none": saga.ReadOnly}

// judge puts the policy's word before the agent's.
func (a *api) judge(body *callRequest) (*saga.Request, error) {
	effect, ok := effects[body.Effect]
	timeout, err := seconds("timeoutSeconds", body.TimeoutSeconds, maxTimeout)
	switch {
	case body.ToolName == "":
		return nil, web.Invalid("the body needs a toolName")
	case !ok:
		return nil, web.Invalid("effect must be undoable, permanent or none, and is %.40q", body.Effect)
	case err != nil:
		return nil, err
	case body.Input == nil:
		body.Input = jsontext.Value("{}")
	}
	q := &a.Policy.Judge(body.ToolName, body.Input).Request
	q.Key, q.Idempotent, q.Timeout = body.Key, body.Idempotent, cmp.Or(q.Timeout, timeout)
	// A call without an effect may run again and again, which one approval must not allow.
	if effect == saga.ReadOnly && q.Approval != 0 {
		effect = saga.Permanent
	}
	if q.Effect != saga.ReadOnly {
		q.Effect = effect // only the agent knows whether it has an undo
	}
	return q, nil
}

func (a *api) open(w http.ResponseWriter, r *web.Request, s *engine.Saga) error {
	body, err := readJSON[callRequest](r)
	if err != nil {
		return err
	}
	wait, err := seconds("waitSeconds", body.WaitSeconds, maxWait)
	if err != nil {
		return err
	}
	q, err := a.judge(&body)
	if err != nil {
		return err
	}
	got, err := a.openAndWait(r.Context(), s, q, wait)
	if err != nil {
		return err
	}
	out := answerOf(s, got, got.Call.Run)
	out.By, out.Reason = got.Call.Decision.By, got.Call.Decision.Reason
	switch got.Verdict {
	case saga.Wait:
		out.Expires = got.Call.Expires
	case saga.Over:
		recorded, err := s.Outcome(r.Context(), got.Call)
		if err != nil {
			return err
		}
		out.Result, out.Redacted, out.Error = asJSON(recorded.Result), recorded.Redacted, recorded.Error
	}
	return web.WriteJSON(w, http.StatusOK, out)
}

func (a *api) openAndWait(ctx context.Context, s *engine.Saga, q *saga.Request, wait time.Duration) (engine.Answer, error) {
	got, err := s.Open(ctx, q)
	if err != nil || got.Verdict != saga.Wait || wait == 0 {
		return got, err
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.stopping, cancel)()
	if err := s.AwaitDecision(waiting, got.Call.Seq, wait); engine.Untrusted(err) {
		return got, err
	} else if waiting.Err() != nil {
		return got, nil
	}
	q.Call = got.Call.Seq
	return s.Open(ctx, q)
}

// asJSON leaves out a recorded value that no JSON answer can carry.
func asJSON(value []byte) jsontext.Value {
	if !jsontext.Value(value).IsValid(text.AnyJSON) || !utf8.Valid(value) {
		return nil
	}
	return value
}

type outcomeRequest struct {
	Attempt int            `json:"attempt"`
	Outcome saga.Step      `json:"outcome"`
	Result  jsontext.Value `json:"result"`
	Error   string         `json:"error"`
	Retry   bool           `json:"retry"`
	Input   jsontext.Value `json:"input"` // not recorded: its secrets are hidden in the rest
}

func (a *api) end(undo bool) sagaHandler {
	return func(w http.ResponseWriter, r *web.Request, s *engine.Saga) error {
		seq, err := pathSeq(r)
		if err != nil {
			return err
		}
		body, err := readJSON[outcomeRequest](r, text.AnyJSON)
		if err != nil {
			return err
		} else if body.Attempt < 1 {
			return web.Invalid("the body needs the attempt that the verdict go gave")
		}
		c, err := callAt(r.Context(), s, seq)
		if err != nil {
			return err
		}
		o := a.outcome(c, &body, undo)
		c, _, err = s.End(r.Context(), saga.Attempt{Call: seq, Number: body.Attempt, Undo: undo}, o)
		runs := c.Run
		if undo {
			runs = c.Undo
		}
		if errors.Is(err, saga.ErrDecided) && repeats(r.Context(), s, runs, body.Attempt, o) {
			err = nil
		}
		if err != nil {
			return err
		}
		return web.WriteJSON(w, http.StatusOK, struct {
			Seq        int64       `json:"seq"`
			Step       saga.Step   `json:"step"`
			SagaStatus saga.Status `json:"sagaStatus"`
		}{seq, runs.Step, s.Status()})
	}
}

func (a *api) outcome(c saga.Call, body *outcomeRequest, undo bool) *saga.Outcome {
	secrets := a.Policy.Secrets(c.Tool).ForCall()
	secrets.Hide(body.Input)
	o := &saga.Outcome{Step: body.Outcome, Retry: body.Retry}
	if body.Result != nil {
		o.Result, o.Redacted = secrets.Hide(body.Result)
	}
	if o.Error = secrets.Text(body.Error); o.Step == saga.Doubt && c.Effect == saga.ReadOnly && !undo {
		o.Step = saga.Failed
	}
	return o
}

// callAt reads only if another server has opened the call.
func callAt(ctx context.Context, s *engine.Saga, seq int64) (c saga.Call, err error) {
	var found bool
	find := func(st *saga.State) { c, found = st.Call(seq) }
	if s.View(find); !found {
		err = s.Refresh(ctx)
		s.View(find)
	}
	if err == nil && !found {
		err = fmt.Errorf("%w: none was opened at %d", saga.ErrNoCall, seq)
	}
	return c, err
}

// repeats reports whether o is the outcome that stands, sent again by a client
// that did not get the answer.
func repeats(ctx context.Context, s *engine.Saga, runs saga.Attempts, attempt int, o *saga.Outcome) bool {
	sameStep := runs.Step == o.Step || o.Step == saga.Failed && o.Retry && runs.Step == saga.Ready
	if !sameStep || runs.Count != attempt {
		return false
	}
	recorded, err := s.Outcome(ctx, saga.Call{Run: runs})
	return err == nil && bytes.Equal(recorded.Result, o.Result)
}
