package mcp_test

import (
	"strings"
	"testing"
)

// approveFirst approves the first call of saga s, once it waits.
func (w *world) approveFirst() {
	w.Helper()
	w.awaitPhase("AWAITING_APPROVAL")
	w.run(0, "approve", "s", "2")
}

func TestAHeldCallBlocksNoOtherAndRunsOnceApproved(t *testing.T) {
	w := newWorld(t)
	r := w.rig("mcp", "--saga", "s", "--approve", "wire*", "--wait", "1h")
	wire := request("1", "wire/out", `{"amount":5}`)
	r.client.send(wire)
	w.awaitPhase("AWAITING_APPROVAL")
	r.call("2", "look", "{}", text("ok"))
	w.run(0, "approve", "s", "2")
	r.server.expect(wire)
	r.server.pass(r.client, response("1", text("sent")))
	w.wantPhases("s", "AWAITING_APPROVAL INTENT EXECUTED APPROVED INTENT EXECUTED")
}

func TestAPendingCallMadeAgainUsesItsApprovalOnce(t *testing.T) {
	w := newWorld(t)
	args := []string{"mcp", "--saga", "s", "--approve", "wire", "--wait", "10ms"}
	r := w.rig(args...)
	pending := func(id, args, seq string) {
		t.Helper()
		r.client.send(request(id, "wire", args))
		answer := r.client.next()
		if w.match(answer, `pending.*sagalog approve s `+seq+` --db .*"isError":true`); strings.Contains(answer, "structuredContent") {
			t.Errorf("got %s", answer)
		}
	}
	pending("1", `{"amount":5}`, "2")
	pending("2", `{"amount":5}`, "2")
	r.hangUp()
	w.approveFirst()

	r = w.rig(args...)
	pending("3", `{"amount":500}`, "4")
	r.call("4", "wire", `{"amount":5}`, text("sent"))
	pending("5", `{"amount":5}`, "7")
	r.quiet()
}

func TestOfTwoIdenticalHeldCallsOneRuns(t *testing.T) {
	w := newWorld(t)
	r := w.rig("mcp", "--saga", "s", "--approve", "wire", "--wait", "1h")
	r.client.send(request("1", "wire", "{}"))
	r.client.send(request("2", "wire", "{}"))
	w.eventually("both to wait", func() bool { return strings.Count(r.stderr.String(), "waits for approval") == 2 })
	w.approveFirst()
	w.match(r.client.next(), "did not run a second time")
	r.server.serve("wire", text("sent"))
	w.match(r.client.next(), "sent")
	r.quiet()
}

func TestARefusalARejectionAndAnExpiryEndOnlyTheirCall(t *testing.T) {
	w := newWorld(t)
	r := w.rig("mcp", "--saga", "s", "--deny", "drop_*,purge", "--wait", "1h", "--policy", w.write("p.yaml", `
tools:
  wire: {approve: args.amount > 100}
  mail: {approve: true, expires: 50ms}
  post: {deny: args.public, reason: drafts only}
`))
	for _, c := range [][3]string{{"drop_table", "{}", "the policy denies it"}, {"post", `{"public":true}`, "drafts only"}, {"mail", "{}", "expired"}} {
		r.client.send(request("1", c[0], c[1]))
		w.match(r.client.next(), c[2]+`.*"isError":true`)
	}
	r.client.send(request("1", "wire", `{"amount":101}`))
	w.awaitPhase("REJECTED AWAITING_APPROVAL")
	w.run(0, "reject", "s", "6", "--reason", "too much")
	w.match(r.client.next(), "rejected by .*too much")
	r.call("2", "wire", `{"amount":100}`, text("sent"))
	w.wantPhases("s", "REFUSED REFUSED AWAITING_APPROVAL REJECTED AWAITING_APPROVAL REJECTED INTENT EXECUTED")
	w.match(string(w.entries("s")[7].Payload), `"policy":"[0-9a-f]{64}"`)

	r.client.pass(r.server, `{"id":3,"method":"tools/list"}`)
	r.server.pass(r.client, response("3", `{"tools":[{"name":"wire"},{"name":"mail"},{"name":"post"},{"name":"drop_table"}]}`))
	if r.hangUp(); strings.Count(r.stderr.String(), "guards nothing") != 1 {
		t.Error("not one warning")
	}
	w.match(r.stderr.String(), `"purge" matches none`)
}

func TestAHeldCallThatIsCancelledDoesNotRunWhenApproved(t *testing.T) {
	w := newWorld(t)
	r := w.rig("mcp", "--saga", "s", "--approve", "wire", "--wait", "1h")
	r.client.send(request("1", "wire", "{}"))
	w.awaitPhase("AWAITING_APPROVAL")
	r.client.pass(r.server, `{"method":"notifications/cancelled","params":{"requestId":1}}`)
	r.quiet()
	w.approveFirst()
	r.hangUp()
	r.server.expect("")
	r.client.expect("")
	w.wantPhases("s", "AWAITING_APPROVAL APPROVED")
}

func TestSecretsReachTheServerAndNotTheJournal(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "BANK_API_TOKEN=tok-5f1d9c77")
	r := w.rig("mcp", "--saga", "s", "--wait", "0s", "--policy", w.write("p.yaml", "redact: [pin]\ntools: {login: {approve: true}}"))
	r.client.send(request("1", "login", `{"pin":"pin-4711"}`))
	w.match(r.client.next(), "pending")
	w.approveFirst()
	// Both look the same in the journal, and only one is approved.
	r.client.send(request("2", "login", `{"pin":"pin-0815"}`))
	w.match(r.client.next(), "pending")
	r.call("3", "login", `{"pin":"pin-4711"}`, failure("pin-4711 is wrong for tok-5f1d9c77"))
	r.hangUp()

	journal := w.run(0, "export")
	w.match(journal, `\[redacted\] is wrong for \[redacted\]`)
	for _, secret := range []string{"pin-4711", "pin-0815", "tok-5f1d9c77", "127.0.0.1"} {
		if strings.Contains(journal, secret) {
			t.Errorf("the journal holds %s", secret)
		}
	}
}

func TestWithNoPolicyACredentialIsSealedAndItsUndoGetsIt(t *testing.T) {
	w := newWorld(t)
	r := w.rig("mcp", "--saga", "s")
	r.call("1", "login", `{"password":"hunter-22"}`, text(`{"access_token":"tok-93f1c2"}`))
	r.hangUp()
	policy := w.write("p.yaml", "server: env\ntools: {login: {undo: {call: logout, args: {password: args.password, token: result.data.access_token}}}}")
	r = w.rig("mcp", "--saga", "s", "--policy", policy)
	r.call("2", "login", `{"password":"hunter-33"}`, text(`{"access_token":"tok-55a0b7"}`))
	r.hangUp()

	shown := w.run(0, "undo", "s", "--dry-run", "--policy", policy)
	u := w.undoRig("s", "--policy", policy)
	u.server.serve(`"logout".*"password":"hunter-33".*"token":"tok-55a0b7"`, failure("tok-55a0b7 timed out"))
	u.exits(1)
	shown += u.output() + w.run(0, "export") + w.run(0, "show", "s", "--full")
	for _, secret := range []string{"hunter-", "tok-93f1c2", "tok-55a0b7"} {
		if strings.Contains(shown, secret) {
			t.Errorf("%s is in\n%s", secret, shown)
		}
	}
}
