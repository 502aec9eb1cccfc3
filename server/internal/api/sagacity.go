package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/server/internal/web"
)

// sagacityVerify checks the chain, and holds it against the saga's last anchored leaf.
func (a *api) sagacityVerify(w http.ResponseWriter, r *web.Request) error {
	id := r.PathValue("id")
	report, err := a.Journal.Verify(r.Context(), sagalog.VerifyOptions{SagaID: id})
	reach, unreached := a.Integrity.Reach(r.Context(), id)
	finding, _ := errors.AsType[*chain.Finding](errors.Join(unreached, a.Integrity.Known(id)))
	if len(report.Findings) > 0 {
		finding = &report.Findings[0]
	}
	answer := struct {
		Valid      bool   `json:"valid"`
		EntryCount int64  `json:"entryCount"`
		BreakAt    int64  `json:"breakAtIndex"`
		Message    string `json:"message"`
	}{true, report.EntryCount, -1, "the chain is intact, and not anchored: its last entries could have been cut, or all of it rewritten"}
	switch {
	case finding != nil:
		a.Integrity.Note(finding)
		answer.Valid, answer.BreakAt, answer.Message = false, max(0, finding.Seq-1), finding.Message
	case err != nil || unreached != nil:
		return errors.Join(err, unreached)
	case reach.Seq > 0:
		answer.Message = fmt.Sprintf("the chain is intact, and anchored up to entry %d", reach.Seq)
	}
	return web.WriteJSON(w, http.StatusOK, answer)
}

func (a *api) sagacityApprovals(w http.ResponseWriter, r *web.Request) error {
	id, all := r.PathValue("id"), []engine.Approval{}
	for approval, err := range a.Engine.Approvals(r.Context(), id) {
		err = cmp.Or(err, a.Integrity.Known(approval.SagaID))
		switch a.Integrity.Note(err); {
		case err == nil:
			all = append(all, approval)
		case errors.Is(err, engine.ErrUnknownSaga): // nothing of it waits
		case id != "" || !engine.Untrusted(err):
			return err
		}
	}
	return web.WriteJSON(w, http.StatusOK, all)
}
