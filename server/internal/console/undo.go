package console

import (
	"errors"
	"net/http"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/server/internal/web"
)

const planInputBytes = 2 << 10

type undoPage struct {
	frame
	SagaID, Reason string
	Plan           *engine.Summary
	Calls          []plannedCall
	Changed        bool // the person has confirmed a plan that no longer holds
}

type plannedCall struct {
	saga.Leftover
	Input excerpt
}

func (c *Console) undoPlan(w http.ResponseWriter, r *web.Request) error {
	return c.renderPlan(w, r, http.StatusOK, undoPage{SagaID: r.FormValue("id")})
}

func (c *Console) requestUndo(w http.ResponseWriter, r *web.Request) error {
	f, err := readForm(r)
	if err != nil {
		return err
	} else if f.Get("planHash") == "" {
		return web.Invalid("the form needs the hash of the plan that was shown")
	}
	_, err = c.Review.RequestUndo(r.Context(), f.id, saga.UndoRequest{By: r.Holder.Name, Reason: f.reason, PlanHash: f.Get("planHash")})
	if errors.Is(err, engine.ErrPlanChanged) {
		return c.renderPlan(w, r, http.StatusConflict, undoPage{SagaID: f.id, Reason: f.reason, Changed: true})
	} else if err != nil {
		return err
	}
	return redirect(w, r, Path(f.id))
}

func (c *Console) renderPlan(w http.ResponseWriter, r *web.Request, status int, page undoPage) (err error) {
	page.frame = c.frame(r, "Undo")
	page.Plan, err = c.Review.PreviewUndo(r.Context(), page.SagaID, saga.UndoRequest{By: r.Holder.Name})
	if err != nil {
		return err
	}
	for _, call := range append(page.Plan.Left, page.Plan.Failed...) {
		recorded, err := page.Plan.Recorded(r.Context(), call.Seq)
		if err != nil {
			return err
		}
		page.Calls = append(page.Calls, plannedCall{call, value(recorded.Input, planInputBytes, false)})
	}
	return c.render(w, status, "undo.html", page)
}
