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
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/scan"
	"github.com/sagalog/sagalog/server/internal/watch"
	"github.com/sagalog/sagalog/server/internal/web"
)

type sagaPage struct {
	frame
	story
	SagaID         string
	Status         saga.Status
	Count          int64
	Began, Updated time.Time

	Finding  *chain.Finding // in this saga
	TreeHurt bool           // a finding in a tree puts every reach in doubt
	Illegal  string
	Reach    anchor.Reach
	Erased   bool

	Requests  []request
	Questions []question
	MayUndo   bool
}

// A question is one that only a person can answer about a call.
type question struct {
	Call   saga.Call
	Seq    int64 // what to resolve
	Why    saga.Why
	Detail string
	OfUndo bool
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
	heads, err := c.Engine.Heads(ctx, []string{id})
	doubts := slices.DeleteFunc(slices.Clone(c.Survey.Tally().Items), func(i watch.Item) bool { return i.SagaID != id })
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
	if page.Count == 0 && page.Finding == nil && !page.Erased {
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
		if p.TreeHurt = p.TreeHurt || f.SagaID == ""; f.SagaID == p.SagaID {
			p.Finding = &f
		}
	}
	if p.TreeHurt || p.Finding != nil {
		p.Reach = anchor.Reach{}
	}
	return err
}

// readEntries checks the whole chain, and keeps a glimpse of one page of it.
func (c *Console) readEntries(ctx context.Context, p *sagaPage, from int64) error {
	journalID, err := c.Engine.JournalID(ctx)
	if err != nil {
		return err
	}
	var (
		head   chain.Head
		broken *chain.Finding
		meant  saga.Timeline
	)
	p.story = newStory(p.SagaID, from)
	for row, err := range c.Engine.Scan(ctx, store.Range{Saga: p.SagaID}) {
		if err != nil {
			return err
		}
		if broken == nil {
			if broken = scan.Row(&head, row); broken != nil {
				p.Finding = broken
				c.Integrity.Note(broken)
			}
		}
		if p.Count, p.Updated = p.Count+1, row.Time; p.Count == 1 {
			p.Began = row.Time
		}
		trust := sound
		if p.Finding != nil && row.Seq >= p.Finding.Seq {
			trust = suspect
		} else if row.Seq <= p.Reach.Seq && p.Finding == nil {
			trust = anchored
		}
		p.add(&row.Entry, meant.Add(&row.Entry), trust)
	}
	now := c.Engine.Now()
	if p.Status = meant.Status(journalID, now); p.Finding != nil {
		p.Status, p.Reach = saga.StatusDamaged, anchor.Reach{}
	} else if p.Status == saga.StatusDamaged {
		p.Illegal = meant.Err().Error()
	} else {
		p.flag(meant.Flags(now))
	}
	return nil
}

func (c *Console) readActions(ctx context.Context, p *sagaPage) error {
	switch p.Status {
	case saga.StatusRecorded, saga.StatusDamaged, saga.StatusUndone:
		return nil
	case saga.StatusCompleted:
		p.MayUndo = p.MayAct
		return nil
	}
	s, err := c.Engine.Load(ctx, p.SagaID)
	if err != nil {
		return err
	}
	var pending []saga.Call
	s.View(func(st *saga.State) {
		now := c.Engine.Now()
		pending, p.Questions = st.Pending(now), questionsOf(st, now)
		again, _ := st.RequestUndo(saga.UndoRequest{}) // whether asking would change anything
		p.MayUndo = p.MayAct && again != nil
	})
	for _, call := range pending[:min(len(pending), pageRequests)] {
		q, err := readRequest(ctx, s, call, p.MayAct)
		if err != nil {
			return err
		}
		q.InSaga = true
		p.Requests = append(p.Requests, q)
	}
	return nil
}

func questionsOf(st *saga.State, now time.Time) (all []question) {
	const late = "no outcome was recorded before the deadline"
	for _, c := range st.Active() {
		if c.Run.InDoubt(now) {
			all = append(all, question{Call: c, Seq: c.Run.Seq, Why: saga.WhyUnknown, Detail: cmp.Or(c.Run.Error, late)})
		} else if c.Undo.InDoubt(now) {
			all = append(all, question{Call: c, Seq: c.Undo.Seq, Why: saga.WhyUnknown, Detail: cmp.Or(c.Undo.Error, late), OfUndo: true})
		}
	}
	for _, left := range st.Report(now).Left {
		if c, _ := st.Call(left.Seq); left.Why == saga.WhyFailed || left.Why == saga.WhyNoUndo {
			all = append(all, question{Call: c, Seq: c.Seq, Why: left.Why, Detail: left.Detail})
		}
	}
	return all[:min(len(all), pageTroubles)]
}
