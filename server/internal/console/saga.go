package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/server/internal/web"
)

type sagaPage struct {
	frame
	timeline
	SagaID string
	engine.Overview

	TreeDamaged bool // a finding in a tree puts every reach in doubt
	Reach       anchor.Reach
	Erased      bool

	Requests  []request
	Questions []saga.Need
	MayUndo   bool
}

func (c *Console) saga(w http.ResponseWriter, r *web.Request) error {
	ctx, id := r.Context(), r.FormValue("id")
	from, err := web.Number("from", r.FormValue("from"), web.MaxSeq)
	if err != nil {
		return err
	} else if !engine.PossibleID(id) {
		return engine.UnknownSaga(id)
	}
	page := &sagaPage{frame: c.frame(r, id), SagaID: id}
	var lastSeal time.Time
	if status := page.Integrity.Status; status != nil {
		lastSeal = status.LastSeal
	}
	heads, err := c.Engine.Store.Heads(ctx, []string{id})
	doubts := slices.DeleteFunc(slices.Clone(c.Survey.Tally().Items), func(i engine.Item) bool { return i.SagaID != id })
	if err != nil || page.unchanged(w, r, heads[id], lastSeal, doubts) {
		return err
	}
	page.Erased = heads[id].Erased
	if err := c.readAnchoring(ctx, page); err != nil {
		return err
	}
	if err := c.readEntries(ctx, page, from); err != nil {
		return err
	}
	if page.Entries == 0 && page.Finding == nil && !page.Erased {
		return engine.UnknownSaga(id)
	}
	if err := c.readActions(ctx, page); err != nil {
		return err
	}
	page.Integrity = c.Integrity.View() // with what this page has found
	return c.render(w, http.StatusOK, "saga.html", page)
}

func (c *Console) readAnchoring(ctx context.Context, p *sagaPage) (err error) {
	p.Reach, err = c.Integrity.Reach(ctx, p.SagaID)
	findings := p.Integrity.Findings
	if f, ok := errors.AsType[*chain.Finding](err); ok {
		findings, err = append(slices.Clip(findings), *f), nil
	}
	for _, f := range findings {
		p.TreeDamaged = p.TreeDamaged || f.SagaID == ""
		if f.SagaID == p.SagaID {
			p.Finding = &f
		}
	}
	if p.TreeDamaged || p.Finding != nil {
		p.Reach = anchor.Reach{}
	}
	return err
}

// readEntries checks the whole chain, and keeps excerpts of the entries on one page.
func (c *Console) readEntries(ctx context.Context, p *sagaPage, from int64) error {
	p.timeline = newTimeline(c.config.Prefix+Path(p.SagaID), from)
	o, err := c.Review.Read(ctx, p.SagaID, func(e *chain.Entry, line saga.Line, broken *chain.Finding) {
		p.Finding = cmp.Or(broken, p.Finding)
		trust := intact
		if p.Finding != nil && e.Seq >= p.Finding.Seq {
			trust = suspect
		} else if e.Seq <= p.Reach.Seq && p.Finding == nil {
			trust = anchored
		}
		p.add(e, line, trust)
	})
	o.Finding = p.Finding
	p.Overview = o
	if p.Finding != nil {
		p.Status, p.Reach, p.Illegal = saga.StatusDamaged, anchor.Reach{}, nil
	} else if o.Illegal == nil {
		p.flag(o.Flags)
	}
	return err
}

func (c *Console) readActions(ctx context.Context, p *sagaPage) error {
	switch p.Status {
	case saga.StatusRecorded, saga.StatusDamaged, saga.StatusUndone:
		return nil
	case saga.StatusCompleted:
		p.MayUndo = p.MayAct
		return nil
	}
	s, err := c.Review.Inspect(ctx, p.SagaID)
	if err != nil {
		return err
	}
	p.MayUndo = p.MayAct && s.CanUndo
	for _, need := range s.Needs {
		if need.Kind != saga.NeedApproval && len(p.Questions) < pageTroubles {
			p.Questions = append(p.Questions, need)
		} else if need.Kind == saga.NeedApproval && len(p.Requests) < pageRequests {
			request, err := s.Request(ctx, need.Call)
			if err != nil {
				return err
			}
			card := cardOf(request, p.MayAct)
			card.InSaga = true
			p.Requests = append(p.Requests, card)
		}
	}
	return nil
}
