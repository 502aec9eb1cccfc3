package web

import (
	"net/url"
	"testing"
	"time"

	"github.com/sagalog/sagalog/internal/engine"
)

func FuzzMatch(f *testing.F) {
	for _, id := range []string{"a/b", "/", "..", "%zz", "{id}"} {
		f.Add(id)
	}
	route := Route{Path: "/v1/sagas/{id}/entries"}
	f.Fuzz(func(t *testing.T, id string) {
		route.Match(id)
		if values, ok := route.Match("/v1/sagas/" + url.PathEscape(id) + "/entries"); ok != (id != "") || values["id"] != id {
			t.Errorf("%q is routed as %q, %v", id, values, ok)
		}
	})
}

func FuzzCursor(f *testing.F) {
	f.Add("order 1/ü", int32(-7), int64(3))
	f.Fuzz(func(t *testing.T, id string, seconds int32, seq int64) {
		if p, err := ParseCursor(id); err == nil && id != "" && Cursor(p) != id {
			t.Errorf("%q is taken for %v", id, p)
		}
		place := engine.Place{Seq: seq}
		place.SagaID, place.Began = id, time.Unix(int64(seconds), 1000).UTC()
		if got, err := ParseCursor(Cursor(place)); (err == nil) != engine.PossibleID(id) || err == nil && got != place {
			t.Errorf("%v comes back as %v, %v", place, got, err)
		}
	})
}
