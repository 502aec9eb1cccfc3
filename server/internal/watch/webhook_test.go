package watch

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestAFailureIsNoDeliveryAndDoesNotGiveTheURLAway(t *testing.T) {
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/login" {
			w.Header().Set("Retry-After", "30")
			http.Redirect(w, r, "/login", http.StatusFound)
		}
	}))
	w, err := NewWebhook(hook.URL + "/services/SECRET")
	testenv.Must(t, err)
	now := time.Now()
	for _, pause := range []time.Duration{30 * time.Second, time.Minute} {
		if err := w.send(t.Context(), "text", now); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("got %v", err)
		}
		if w.ready(now.Add(pause-1)) || !w.ready(now.Add(pause)) {
			t.Errorf("it pauses for %v, want %v", w.pause, pause)
		}
		hook.Close()
	}
}
