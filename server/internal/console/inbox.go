package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/server/internal/watch"
	"github.com/sagalog/sagalog/server/internal/web"
)

const (
	pageRequests = 20
	pageTroubles = 50
	inputBytes   = 32 << 10 // of a request, in its card
	earlierCalls = 5
	glimpseBytes = 200
)

// A request is the card on which a person decides.
type request struct {
	SagaID    string
	Call      saga.Call
	Start     saga.Start
	Input     excerpt
	InputHash string
	Earlier   []earlierCall
	Older     int // calls that Earlier leaves out
	MayAct    bool
	InSaga    bool // it is shown on the page of its saga
}

type earlierCall struct {
	Tool          string
	Step          saga.Step
	Input, Result excerpt
}

func readRequest(ctx context.Context, s *engine.Saga, call saga.Call, mayAct bool) (request, error) {
	opening, err := s.Entry(ctx, call.Seq)
	q := request{SagaID: s.ID, Call: call, Input: value(opening.Input, inputBytes, true), InputHash: engine.InputHash(opening.Input), MayAct: mayAct}
	s.View(func(st *saga.State) { q.Start = st.Start })
	return q, err
}

func (q *request) readEarlier(ctx context.Context, s *engine.Saga) error {
	var calls []saga.Call
	s.View(func(st *saga.State) { calls = slices.Collect(st.Calls()) })
	calls = slices.DeleteFunc(calls, func(c saga.Call) bool { return c.Seq == q.Call.Seq })
	q.Older = max(0, len(calls)-earlierCalls)
	for _, c := range calls[q.Older:] {
		recorded, err := s.Recorded(ctx, c)
		if err != nil {
			return err
		}
		earlier := earlierCall{c.Tool, c.Run.Step, value(recorded.Input, glimpseBytes, false), value(recorded.Result, glimpseBytes, false)}
		if recorded.Error != "" {
			earlier.Result = plainText([]byte(recorded.Error), glimpseBytes, false)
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
	Decided      *request // what the person has just done
	Requests     []request
	Next         string
	Damaged      []string
	Troubles     []watch.Item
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
		if item.Need != watch.Approval && len(page.Troubles) < pageTroubles {
			page.Troubles = append(page.Troubles, item)
		} else if item.Need != watch.Approval {
			page.MoreTroubles++
		}
	}
	waiting, err := c.Engine.Sagas(ctx, store.Filter{Stages: []string{string(saga.StageWaiting)}, After: from.After(), Limit: pageRequests + 1})
	if err != nil || page.unchanged(w, r, waiting, page.Troubles) {
		return err
	}
	if err := c.readRequests(ctx, &page, from); err != nil {
		return err
	}
	page.Decided = c.decided(ctx, query.Get("id"), query.Get("seq"))
	return c.render(w, http.StatusOK, "inbox.html", page)
}

func (c *Console) readRequests(ctx context.Context, page *inboxPage, last engine.Place) error {
	for p, err := range c.Engine.Inbox(ctx, last) {
		if len(page.Requests)+len(page.Damaged) == pageRequests {
			page.Next = web.Cursor(last)
			break
		}
		var q request
		if err = cmp.Or(err, c.Integrity.Known(p.Place.SagaID)); err == nil {
			q, err = readRequest(ctx, p.Saga, p.Call, page.MayAct)
		}
		if err == nil {
			err = q.readEarlier(ctx, p.Saga)
		}
		if last = p.Place; engine.Untrusted(err) {
			c.Integrity.Note(err)
			page.Damaged, page.Integrity = append(page.Damaged, p.Place.SagaID), c.Integrity.View()
		} else if err != nil {
			return err
		} else {
			page.Requests = append(page.Requests, q)
		}
	}
	return nil
}

// decided confirms a decision from the journal, so that no link can claim one.
func (c *Console) decided(ctx context.Context, id, seqText string) *request {
	seq, _ := web.Number("seq", seqText, web.MaxSeq) // no call has seq 0
	s, err := c.Engine.Load(ctx, id)
	if err != nil {
		return nil
	}
	q := &request{SagaID: id}
	if s.View(func(st *saga.State) { q.Call, _ = st.Call(seq) }); q.Call.Decision.At.IsZero() {
		return nil
	}
	return q
}
