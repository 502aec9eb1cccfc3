package server_test

import (
	"testing"

	"github.com/sagalog/sagalog/internal/test/storetest"
)

func TestAnOutcomeOnAnotherServerHidesTheSecretsOfTheInput(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		first, second := start(t, db), start(t, db)
		k := first.begin("s")
		k.post(agent, "/calls", `{"toolName":"pay","effect":"undoable","input":{"card":"4111-1111","password":"hunter-22"}}`).want(200, "verdict", "go")
		k.client = &second.client
		k.post(agent, "/calls/2/outcome", `{"attempt":1,"outcome":"done","result":{"note":"4111-1111 and hunter-22","client_secret":"cs-9921x"}}`).want(200)
		k.post(agent, "/calls", `{"toolName":"wire","input":{"amount":900,"url":"https://a:pw-7731x@bank.example"}}`).want(200, "verdict", "wait")

		second.get(approver, "/").want(200).has("password in /url", "bank.example")
		for _, page := range []string{"/", "/saga?id=s", "/saga/entry?id=s&seq=3", "/saga/undo?id=s", "/saga/export?id=s", "/v1/approvals", k.path} {
			second.get(approver, page).want(200).lacks("4111-1111", "hunter-22", "cs-9921x", "pw-7731x")
		}
		k.post(agent, "/abort", "").want(200)
		k.post(agent, "/calls/2/undo", "").want(200, "input.password", "hunter-22", "input.card", "[redacted]", "result.client_secret", "cs-9921x", "redacted.0", "card")
	})
}

func TestAnAppendLosesWhatThePolicyNamesAndNothingElse(t *testing.T) {
	t.Parallel()
	r := startSQLite(t)
	r.do(agent, "POST /v1/sagas/s/entries", `{"toolName":"pay","phase":"EXECUTED","input":{"card":"4111-1111","password":"hunter-22"},"payload":"used 4111-1111"}`).
		want(201).has("hunter-22").lacks("4111-1111")
}
