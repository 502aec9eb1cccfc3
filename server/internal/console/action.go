package console

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/server/internal/web"
)

// A form is what each action of an approver posts.
type form struct {
	url.Values
	id, reason string
	seq        int64
}

func readForm(r *web.Request) (f form, err error) {
	if err := r.ParseForm(); err != nil {
		return f, web.BadBody(err)
	}
	f.Values = r.PostForm
	f.id, f.reason = f.Get("id"), strings.TrimSpace(strings.ReplaceAll(f.Get("reason"), "\r\n", "\n"))
	f.seq, err = web.Number("seq", f.Get("seq"), web.MaxSeq)
	return f, err
}

func (c *Console) decide(w http.ResponseWriter, r *web.Request) error {
	f, err := readForm(r)
	if err != nil {
		return err
	}
	answer := f.Get("answer")
	if answer != "approve" && answer != "reject" || f.Get("inputHash") == "" {
		return web.Invalid("the form needs an answer, and the hash of the input that it is for")
	}
	if _, err := c.Decide(r.Context(), web.Decision{
		SagaID: f.id, Seq: f.seq, Approve: answer == "approve", By: r.Holder.Name, Reason: f.reason, InputHash: f.Get("inputHash"),
	}); err != nil {
		return err
	} else if f.Has("stay") {
		return redirect(w, r, Path(f.id))
	}
	return redirect(w, r, fmt.Sprintf("/?id=%s&seq=%d", url.QueryEscape(f.id), f.seq))
}

// act runs what a form asks for on its saga, and then shows the saga.
func (c *Console) act(w http.ResponseWriter, r *web.Request, do func(form, *engine.Saga) error) error {
	f, err := readForm(r)
	if err != nil {
		return err
	}
	s, err := c.Load(r.Context(), f.id)
	if err == nil {
		err = do(f, s)
	}
	if err != nil {
		return err
	}
	return redirect(w, r, Path(f.id))
}

func (c *Console) resolve(w http.ResponseWriter, r *web.Request) error {
	return c.act(w, r, func(f form, s *engine.Saga) error {
		resolution := saga.Resolution{Claim: saga.Claim(f.Get("claim")), By: r.Holder.Name, Reason: f.reason}
		if result := strings.TrimSpace(f.Get("result")); result != "" {
			resolution.Result = []byte(result)
		}
		return c.Resolve(r.Context(), s, f.seq, resolution)
	})
}

func (c *Console) requestUndo(w http.ResponseWriter, r *web.Request) error {
	return c.act(w, r, func(f form, s *engine.Saga) error {
		return s.RequestUndo(r.Context(), saga.UndoRequest{By: r.Holder.Name, Reason: f.reason})
	})
}

func (c *Console) undoPlan(w http.ResponseWriter, r *web.Request) error {
	s, err := c.Load(r.Context(), r.FormValue("id"))
	if err != nil {
		return err
	}
	page := struct {
		frame
		SagaID string
		Mode   saga.Mode
		Plan   saga.Report
	}{frame: c.frame(r, "Undo"), SagaID: s.ID}
	if page.Plan, err = s.Preview(saga.UndoRequest{By: r.Holder.Name}); err != nil {
		return err
	}
	s.View(func(st *saga.State) { page.Mode = st.Start.Mode })
	return c.render(w, http.StatusOK, "undo.html", page)
}
