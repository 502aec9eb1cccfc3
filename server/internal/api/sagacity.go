package api

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/server/internal/web"
)

func (a *api) sagacityVerify(w http.ResponseWriter, r *web.Request) error {
	report, err := a.verify(r)
	if err != nil {
		return err
	}
	answer := struct {
		Valid      bool   `json:"valid"`
		EntryCount int64  `json:"entryCount"`
		BreakAt    int64  `json:"breakAtIndex"`
		Message    string `json:"message"`
	}{report.Valid, report.EntryCount, -1, "the chain is intact, and not anchored: its last entries could have been cut, or all of it rewritten"}
	if len(report.Findings) > 0 {
		last := report.Findings[len(report.Findings)-1] // the saga's own comes after those about a tree
		answer.BreakAt, answer.Message = max(0, last.Seq-1), last.Message
	} else if reach := report.EntryCount - report.UnanchoredCount; reach > 0 {
		answer.Message = fmt.Sprintf("the chain is intact, and anchored up to entry %d", reach)
	}
	return web.WriteJSON(w, http.StatusOK, answer)
}

func (a *api) sagacityApprovals(w http.ResponseWriter, r *web.Request) error {
	id, all := r.PathValue("id"), []engine.Approval{}
	for request, err := range a.Review.Requests(r.Context(), id, engine.Place{}) {
		switch {
		case err == nil:
			all = append(all, request.Approval)
		case errors.Is(err, engine.ErrUnknownSaga): // nothing of it waits
		case id != "" || !engine.Untrusted(err):
			return err
		}
	}
	return web.WriteJSON(w, http.StatusOK, all)
}
