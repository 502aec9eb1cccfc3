package console

import (
	"context"
	"net/http"
	"slices"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/server/internal/web"
)

const (
	pageRequests = 20
	pageTroubles = 50
	inputBytes   = 32 << 10 // of a request, in its card
	earlierCalls = 5
	previewBytes = 200
)

// A request is the card on which a person decides.
type request struct {
	engine.Request
	Call    saga.Call
	Input   excerpt
	Earlier []earlierCall
	Older   int // calls that Earlier leaves out
	MayAct  bool
	InSaga  bool // it is shown on the page of its saga
}

func (q request) RejectionAborts() bool { return q.Saga.Start.Mode.Has(saga.RejectionAborts) }

type earlierCall struct {
	Tool          string
	Step          saga.Step
	Input, Result excerpt
}

func cardOf(r engine.Request, mayAct bool) request {
	card := request{Request: r, Call: r.Saga.Call(r.Seq), Input: value([]byte(r.Input), inputBytes, true), MayAct: mayAct}
	card.Request.Input = "" // a page must not hold twenty inputs whole
	return card
}

func (q *request) readEarlier(ctx context.Context, s *engine.Summary) error {
	calls := slices.DeleteFunc(slices.Clone(s.Calls), func(c saga.Call) bool { return c.Seq == q.Call.Seq })
	q.Older = max(0, len(calls)-earlierCalls)
	for _, c := range calls[q.Older:] {
		recorded, err := s.Recorded(ctx, c.Seq)
		if err != nil {
			return err
		}
		earlier := earlierCall{c.Tool, c.Run.Step, value(recorded.Input, previewBytes, false), value(recorded.Result, previewBytes, false)}
		if recorded.Error != "" {
			earlier.Result = plainText([]byte(recorded.Error), previewBytes, false)
		}
		if c.Undo.Step == saga.Done {
			earlier.Step = "undone"
		}
		q.Earlier = append(q.Earlier, earlier)
	}
	return nil
}

type inboxPage struct {
	frame
	Decided      *saga.Call // what the person has just done, in the saga DecidedIn
	DecidedIn    string
	Requests     []request
	Next         string
	Damaged      []string
	Troubles     []engine.Item
	MoreTroubles int
}

func (c *Console) inbox(w http.ResponseWriter, r *web.Request) error {
	ctx, query := r.Context(), r.URL.Query()
	from, err := web.ParseCursor(query.Get("cursor"))
	if err != nil {
		return err
	}
	page := inboxPage{frame: c.frame(r, "Inbox")}
	for _, item := range slices.Backward(c.Survey.Tally().Items) {
		if item.Kind != saga.NeedApproval && len(page.Troubles) < pageTroubles {
			page.Troubles = append(page.Troubles, item)
		} else if item.Kind != saga.NeedApproval {
			page.MoreTroubles++
		}
	}
	waiting, err := c.Engine.Store.Sagas(ctx, store.Filter{Stages: []string{string(saga.StageWaiting)}, After: from.After(), Limit: pageRequests + 1})
	if err != nil || page.unchanged(w, r, waiting, page.Troubles) {
		return err
	}
	if err := c.readRequests(ctx, &page, from); err != nil {
		return err
	}
	page.DecidedIn, page.Decided = query.Get("id"), c.decided(ctx, query.Get("id"), query.Get("seq"))
	return c.render(w, http.StatusOK, "inbox.html", page)
}

func (c *Console) readRequests(ctx context.Context, page *inboxPage, last engine.Place) error {
	for p, err := range c.Review.Requests(ctx, "", last) {
		if len(page.Requests)+len(page.Damaged) == pageRequests {
			page.Next = web.Cursor(last)
			break
		}
		var q request
		if err == nil {
			q = cardOf(p, page.MayAct)
			err = q.readEarlier(ctx, p.Saga)
		}
		last = p.Place
		switch {
		case engine.Untrusted(err):
			c.Integrity.Note(err)
			page.Damaged, page.Integrity = append(page.Damaged, p.SagaID), c.Integrity.View()
		case err != nil:
			return err
		default:
			page.Requests = append(page.Requests, q)
		}
	}
	return nil
}

// decided confirms a decision from the journal, so that no link can claim one.
func (c *Console) decided(ctx context.Context, id, seqText string) *saga.Call {
	seq, _ := web.Number("seq", seqText, web.MaxSeq) // no call has seq 0
	s, err := c.Review.Inspect(ctx, id)
	if err != nil || s.Call(seq).Decision.At.IsZero() {
		return nil
	}
	return new(s.Call(seq))
}
