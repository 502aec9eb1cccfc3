package api

import (
	"errors"
	"net/http"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/server/internal/web"
)

func beginUndo(w http.ResponseWriter, r *web.Request, s *engine.Saga) error {
	ctx := r.Context()
	seq, err := pathSeq(r)
	if err != nil {
		return err
	}
	body, err := readJSON[struct {
		Idempotent     bool    `json:"idempotent"`
		TimeoutSeconds float64 `json:"timeoutSeconds"`
	}](r)
	if err != nil {
		return err
	}
	timeout, err := seconds("timeoutSeconds", body.TimeoutSeconds, maxTimeout)
	if err != nil {
		return err
	}
	// An undo that its last runner left past its deadline must not keep its turn.
	if err := errors.Join(s.Refresh(ctx), s.Expire(ctx)); err != nil {
		return err
	}
	got, err := s.BeginUndo(ctx, saga.UndoStart{Call: seq, Idempotent: body.Idempotent, Timeout: timeout})
	if err != nil {
		return err
	}
	out := answerOf(s, got, got.Call.Undo)
	if got.Verdict == saga.Go {
		recorded, err := s.Recorded(ctx, got.Call)
		if err != nil {
			return err
		}
		out.ToolName, out.Input, out.Result, out.Redacted = got.Call.Tool, asJSON(recorded.Input), asJSON(recorded.Result), recorded.Redacted
	}
	return web.WriteJSON(w, http.StatusOK, out)
}

// undos tells an agent of its sagas that a person, or the clock, has aborted.
func (a *api) undos(w http.ResponseWriter, r *web.Request) error {
	from, limit, err := paging(r)
	if err != nil {
		return err
	}
	page := struct {
		Sagas []progress `json:"sagas"`
		Next  string     `json:"next,omitempty"`
	}{Sagas: []progress{}}
	for summary, err := range a.Engine.InStage(r.Context(), saga.StageUndoing, from.After()) {
		var s *engine.Saga
		if err == nil {
			s, err = a.Engine.Load(r.Context(), summary.SagaID)
		}
		if engine.Untrusted(err) || errors.Is(err, engine.ErrNotRun) || errors.Is(err, engine.ErrUnknownSaga) {
			continue
		} else if err != nil {
			return err
		}
		if report := s.Report(); owns(r.Holder, s) && report.Pending() {
			page.Sagas = append(page.Sagas, progressOf(s.ID, report))
		}
		if len(page.Sagas) == limit {
			page.Next = web.Cursor(engine.Place{Summary: summary})
			break
		}
	}
	return web.WriteJSON(w, http.StatusOK, page)
}

func (a *api) requestUndo(w http.ResponseWriter, r *web.Request) error {
	body, err := readJSON[struct {
		Reason string `json:"reason"`
		To     int64  `json:"to"`
		Force  bool   `json:"force"`
		DryRun bool   `json:"dryRun"`
	}](r)
	if err != nil {
		return err
	}
	s, err := a.Load(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	request := saga.UndoRequest{To: body.To, Force: body.Force, By: r.Holder.Name, Reason: body.Reason}
	if body.DryRun {
		plan, err := s.Preview(request)
		if err != nil {
			return err
		}
		return web.WriteJSON(w, http.StatusOK, progressOf(s.ID, plan))
	}
	if err := s.RequestUndo(r.Context(), request); err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusAccepted, progressOf(s.ID, s.Report()))
}
