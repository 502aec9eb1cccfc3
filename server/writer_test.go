package server_test

import (
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestEachAppendedEntrySaysWhichTokenWroteIt(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		// With a clock that stands still, a server that guesses the saga to be new makes a hash that is taken.
		now := time.Now()
		still := func(c *setUp) { c.now = func() time.Time { return now } }
		a, b := start(t, db, still), start(t, db, still)
		const note = `{"sagaId":"s","phase":"NOTE","payload":"as written","writtenBy":"the-cfo"}`
		_, err := a.try(agent, "POST /v1/sagas/s/entries", note)
		testenv.Must(t, err)
		b.do(otherAgent, "POST /v1/entries", note+note).want(201)
		_, err = a.journal.Append(t.Context(), sagalog.Record{SagaID: "s", Phase: "NOTE"})
		testenv.Must(t, err)
		testenv.Must(t, db.Store(t).DropReceipts(t.Context(), now.AddDate(100, 0, 0)))

		a.get(auditor, "/v1/sagas/s/entries").want(200, "entries.0.writtenBy", agent, "entries.1.writtenBy", otherAgent,
			"entries.2.writtenBy", otherAgent, "entries.2.payload", "as written", "entries.3.seq", "4", "entries.3.writtenBy", "")
		a.get(auditor, "/saga/entry?id=s&seq=2").want(200).has(otherAgent)
		a.get(auditor, "/sagacity/audit/s").want(200).lacks("writtenBy")
	})
}
