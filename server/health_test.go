//go:build unix

package server_test

import (
	"os"
	"testing"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestAServerWhoseFileIsRemovedTakesNothingAndIsUnhealthy(t *testing.T) {
	t.Parallel()
	r := startSQLite(t)
	const post, entry = "POST /v1/sagas/s/entries", `{"phase":"NOTE"}`
	r.do(agent, post, entry).want(201)
	r.get(nobody, "/healthz").want(200)
	testenv.Must(t, os.Remove(r.db.Location))
	r.get(nobody, "/healthz").want(503).has("removed or replaced", "restarted").lacks(r.db.Location)
	r.do(agent, post, entry).want(503).has("removed or replaced")
}
