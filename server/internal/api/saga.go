package api

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/commit"
	"github.com/sagalog/sagalog/internal/store/scan"
	"github.com/sagalog/sagalog/internal/token"
	"github.com/sagalog/sagalog/server/internal/web"
)

func (a *api) begin(w http.ResponseWriter, r *web.Request) error {
	body, err := readJSON[struct {
		FailFast bool `json:"failFast"`
	}](r)
	if err != nil {
		return err
	}
	start := saga.Start{Mode: saga.Remote, Owner: r.Holder.Name, FailFast: body.FailFast}
	s, created, err := a.Engine.Begin(r.Context(), r.PathValue("id"), start, nil)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if a.sagas.Add(s.ID, s); created {
		status = http.StatusCreated
	}
	return web.WriteJSON(w, status, progressOf(s.ID, s.Report()))
}

func owns(h token.Holder, s *engine.Saga) (yes bool) {
	s.View(func(st *saga.State) { yes = st.Start.Mode == saga.Remote && st.Start.Owner == h.Name })
	return yes
}

func notOwned(r *web.Request) error {
	return web.Forbidden("%q did not begin the saga %q", r.Holder.Name, r.PathValue("id"))
}

// A sagaHandler gets a view that may be stale, which the engine's decisions allow for.
type sagaHandler func(http.ResponseWriter, *web.Request, *engine.Saga) error

// owned lets an agent at the saga of the path only if it began it.
func (a *api) owned(handle sagaHandler) handler {
	return func(w http.ResponseWriter, r *web.Request) (err error) {
		id := r.PathValue("id")
		s, ok := a.sagas.Get(id)
		if !ok {
			if s, err = a.Engine.Load(r.Context(), id); err != nil {
				return err
			}
			a.sagas.Add(id, s)
		}
		if !owns(r.Holder, s) {
			return notOwned(r)
		}
		if err = handle(w, r, s); engine.Untrusted(err) {
			// The view may only be older than an erasure, which is no finding.
			a.sagas.Remove(id)
			if heads, unread := a.Engine.Heads(r.Context(), []string{id}); unread != nil {
				return unread
			} else if heads[id].Erased {
				return commit.ErrErased
			}
		}
		return err
	}
}

// undamaged starts no effect in a saga that a check has found against: one whose
// tail was cut would run its last calls again.
func (a *api) undamaged(handle sagaHandler) sagaHandler {
	return func(w http.ResponseWriter, r *web.Request, s *engine.Saga) error {
		if err := a.Integrity.Known(s.ID); err != nil {
			return err
		}
		return handle(w, r, s)
	}
}

// A progress says how far a saga, and its undo, have got.
type progress struct {
	SagaID string          `json:"sagaId"`
	Status saga.Status     `json:"status"`
	Undos  []callName      `json:"undos"` // still to be run, newest first
	Undone []callName      `json:"undone"`
	Left   []saga.Leftover `json:"left"` // what no pending undo will take back
}

type callName struct {
	Seq      int64  `json:"seq"`
	ToolName string `json:"toolName"`
}

func progressOf(id string, report saga.Report) progress {
	p := progress{id, report.Status, []callName{}, []callName{}, []saga.Leftover{}}
	for _, c := range report.Undone {
		p.Undone = append(p.Undone, callName{c.Seq, c.Tool})
	}
	for _, left := range report.Left {
		if left.Why == saga.WhyPending {
			p.Undos = append(p.Undos, callName{left.Seq, left.ToolName})
		} else {
			p.Left = append(p.Left, left)
		}
	}
	return p
}

func commitSaga(w http.ResponseWriter, r *web.Request, s *engine.Saga) error {
	if err := s.Commit(r.Context()); err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, progressOf(s.ID, s.Report()))
}

func abort(w http.ResponseWriter, r *web.Request, s *engine.Saga) error {
	body, err := readJSON[struct {
		Reason string `json:"reason"`
	}](r)
	if err == nil {
		err = s.Expire(r.Context())
	}
	if err == nil {
		err = s.RequestUndo(r.Context(), saga.UndoRequest{By: r.Holder.Name, Reason: body.Reason})
	}
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, progressOf(s.ID, s.Report()))
}

type sagaDetail struct {
	progress
	EntryCount int64        `json:"entryCount"`
	Began      time.Time    `json:"beganAt"`
	Updated    time.Time    `json:"updatedAt"`
	Owner      string       `json:"owner,omitempty"`
	Calls      []callDetail `json:"calls"`
}

type callDetail struct {
	callName
	Key      string    `json:"key,omitempty"`
	Step     saga.Step `json:"step"`
	UndoStep saga.Step `json:"undoStep,omitempty"`
}

func (a *api) show(w http.ResponseWriter, r *web.Request) error {
	s, err := a.Engine.Load(r.Context(), r.PathValue("id"))
	if err = cmp.Or(a.Integrity.Known(r.PathValue("id")), err); !r.Holder.May(web.Readers...) && (s != nil && !owns(r.Holder, s) || errors.Is(err, engine.ErrNotRun) || errors.Is(err, engine.ErrUnknownSaga)) {
		return notOwned(r)
	} else if errors.Is(err, engine.ErrNotRun) {
		return a.showRecorded(w, r)
	} else if err != nil {
		return err
	}
	d := sagaDetail{progress: progressOf(s.ID, s.Report()), Calls: []callDetail{}}
	step := func(a saga.Attempts, now time.Time) saga.Step {
		if a.InDoubt(now) {
			return saga.Doubt
		}
		return a.Step
	}
	s.View(func(st *saga.State) {
		now := a.Engine.Now()
		d.EntryCount, d.Began, d.Updated, d.Owner = st.Seq, st.Began, st.Updated, st.Start.Owner
		for c := range st.Calls() {
			d.Calls = append(d.Calls, callDetail{callName{c.Seq, c.Tool}, c.Key, step(c.Run, now), step(c.Undo, now)})
		}
	})
	return web.WriteJSON(w, http.StatusOK, d)
}

func (a *api) showRecorded(w http.ResponseWriter, r *web.Request) error {
	id := r.PathValue("id")
	d := sagaDetail{progress: progressOf(id, saga.Report{Status: saga.StatusRecorded}), Calls: []callDetail{}}
	var head chain.Head
	for row, err := range a.Engine.Scan(r.Context(), store.Range{Saga: id}) {
		if err != nil {
			return err
		} else if f := scan.Row(&head, row); f != nil {
			return f
		}
		if d.EntryCount, d.Updated = row.Seq, row.Time; row.Seq == 1 {
			d.Began = row.Time
		}
	}
	return web.WriteJSON(w, http.StatusOK, d)
}
