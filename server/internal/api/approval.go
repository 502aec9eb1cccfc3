package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/server/internal/web"
)

type approvalPage struct {
	Approvals []engine.Approval `json:"approvals"`
	Damaged   []string          `json:"damaged,omitempty"` // sagas whose requests are left out
	Next      string            `json:"next,omitempty"`
}

func (a *api) approvals(w http.ResponseWriter, r *web.Request) error {
	from, limit, err := paging(r)
	if err != nil {
		return err
	}
	page, err := a.approvalPage(r.Context(), from, limit)
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, page)
}

func (a *api) approvalPage(ctx context.Context, last engine.Place, limit int) (approvalPage, error) {
	page, size := approvalPage{Approvals: []engine.Approval{}}, 0
	for p, err := range a.Engine.Inbox(ctx, last) {
		if len(page.Approvals) == limit || size >= pageBytes {
			page.Next = web.Cursor(last)
			break
		}
		var approval engine.Approval
		if err = cmp.Or(err, a.Integrity.Known(p.Place.SagaID)); err == nil {
			approval, err = p.Approval(ctx)
		}
		if a.Integrity.Note(err); engine.Untrusted(err) {
			page.Damaged = append(page.Damaged, p.Place.SagaID)
		} else if err != nil {
			return page, err
		} else {
			page.Approvals, size = append(page.Approvals, approval), size+len(approval.Input)
		}
		last = p.Place
	}
	return page, nil
}

func (a *api) decide(approve bool) handler {
	return func(w http.ResponseWriter, r *web.Request) error {
		seq, err := pathSeq(r)
		if err != nil {
			return err
		}
		// Sagacity's clients name an approver in the body, which counts for nothing.
		body, err := readJSON[struct {
			Reason    string `json:"reason"`
			InputHash string `json:"inputHash"`
		}](r, json.RejectUnknownMembers(false))
		if err != nil {
			return err
		}
		id := r.PathValue("id")
		c, err := a.Decide(r.Context(), web.Decision{
			SagaID: id, Seq: seq, Approve: approve, By: r.Holder.Name, Reason: body.Reason, InputHash: body.InputHash,
		})
		if err != nil {
			return err
		}
		return web.WriteJSON(w, http.StatusOK, struct {
			SagaID   string    `json:"sagaId"`
			Seq      int64     `json:"journalSeq"`
			Approved bool      `json:"approved"`
			By       string    `json:"approverIdentity"`
			At       time.Time `json:"decidedAt"`
		}{id, seq, approve, c.Decision.By, c.Decision.At})
	}
}

func (a *api) resolve(w http.ResponseWriter, r *web.Request) error {
	seq, err := pathSeq(r)
	if err != nil {
		return err
	}
	body, err := readJSON[struct {
		Claim  saga.Claim     `json:"claim"`
		Result jsontext.Value `json:"result"`
		Reason string         `json:"reason"`
	}](r)
	if err != nil {
		return err
	}
	s, err := a.Load(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	if err := a.Resolve(r.Context(), s, seq, saga.Resolution{Claim: body.Claim, Result: body.Result, By: r.Holder.Name, Reason: body.Reason}); err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, progressOf(s.ID, s.Report()))
}
