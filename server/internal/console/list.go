package console

import (
	"net/http"
	"net/url"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/server/internal/web"
)

const pageSagas = 50

func (c *Console) list(w http.ResponseWriter, r *web.Request) error {
	query := r.URL.Query()
	found, err := c.Sagas(r.Context(), query, pageSagas)
	if err != nil {
		return err
	}
	page := struct {
		frame
		Query    url.Values
		Statuses []saga.Status
		Sagas    []sagalog.Summary
		Next     string
	}{c.frame(r, "Sagas"), r.URL.Query(), saga.Statuses, found.Sagas, ""}
	// A list reads no saga that has ended, and so knows of its damage only from a check.
	for i, s := range page.Sagas {
		if c.Integrity.Known(s.SagaID) != nil {
			page.Sagas[i].Status = sagalog.Damaged
		}
	}
	if found.Next != "" {
		query.Set("cursor", found.Next)
		page.Next = r.Prefix + "/sagas?" + query.Encode()
	}
	return c.render(w, http.StatusOK, "list.html", page)
}
