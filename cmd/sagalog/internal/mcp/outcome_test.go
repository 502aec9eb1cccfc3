package mcp_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestAnErrorIsAFailureOnlyIfItShowsThatNothingHappened(t *testing.T) {
	w := newWorld(t)
	r := w.rig("mcp", "--saga", "s")
	rpcError := func(code int, message string) string {
		return fmt.Sprintf(`"error":{"code":%d,"message":%q}`, code, message)
	}
	for i, c := range []struct{ answer, want string }{
		{rpcError(-32001, "Request timed out"), "IN_DOUBT"},
		{rpcError(-32603, "Internal error"), "IN_DOUBT"},
		{rpcError(-32602, "Output validation error: no id"), "IN_DOUBT"},
		{`"result":` + failure("MCP error -32602: Output validation error: no id"), "IN_DOUBT"},
		{`"result":` + failure("socket hang up"), "IN_DOUBT"},
		{rpcError(-32602, "Unknown tool"), "FAILED"},
		{`"result":` + failure("connect ECONNREFUSED 127.0.0.1:443"), "FAILED"},
		{`"result":` + failure("the card was declined"), "FAILED"},
	} {
		r.client.pass(r.server, request("1", fmt.Sprint("charge", i), "{}"))
		r.server.pass(r.client, `{"jsonrpc":"2.0","id":1,`+c.answer+`}`)
		if got := w.phases("s"); !strings.HasSuffix(got, c.want) {
			t.Errorf("after %s: %s, want %s", c.answer, got, c.want)
		}
	}
	r.hangUp()
	report := w.run(1, "undo", "s")
	w.match(report, `charge0  outcome unknown.*charge7  failed, and is taken on the tool's word.*declined.*Left behind: 5 calls`)
}

// runCarelessServer is the Go SDK's server, with a tool whose result breaks its schema.
func runCarelessServer(args []string) error {
	server := sdk.NewServer(&sdk.Implementation{Name: "bank", Version: "1"}, nil)
	tool := &sdk.Tool{Name: "charge", OutputSchema: object{"type": "object", "required": []string{"id"}}}
	sdk.AddTool(server, tool, func(context.Context, *sdk.CallToolRequest, object) (*sdk.CallToolResult, object, error) {
		earlier, _ := os.ReadFile(args[0])
		return nil, object{}, os.WriteFile(args[0], append(earlier, "charged\n"...), 0o600)
	})
	return server.Run(context.Background(), &sdk.StdioTransport{})
}

func TestAResultThatTheSDKRefusesIsInDoubtAndIsNotRepeated(t *testing.T) {
	w := newWorld(t)
	s := w.connect(newClient(nil), child(t, "careless", w.path("ledger")), "--saga", "s")
	s.try("charge", object{"cents": 5})
	answer, _ := s.try("charge", object{"cents": 5})
	w.match(answer, "did not run a second time")
	w.wantFile("ledger", "charged\n")
	w.run(0, "resolve", "s", "2", "--did-not")
	s.try("charge", object{"cents": 5})
	w.wantFile("ledger", "charged\ncharged\n")
}

func TestACallInDoubtIsRepeatedIfThatIsHarmless(t *testing.T) {
	w := newWorld(t)
	r := w.rig("mcp", "--saga", "s", "--policy", w.write("p.yaml", "tools: {peek: {readOnly: true}, put: {idempotentCall: true}}"))
	r.client.pass(r.server, `{"id":1,"method":"tools/list"}`)
	r.server.pass(r.client, response("1", `{"tools":[{"name":"peek"},{"name":"put"},`+
		`{"name":"look","annotations":{"readOnlyHint":true}},{"name":"set","annotations":{"idempotentHint":true}}]}`))
	for _, tool := range []string{"peek", "put", "look", "set"} {
		r.client.pass(r.server, request("2", tool, "{}"))
		r.server.pass(r.client, `{"id":2,"error":{"code":-32001,"message":"Request timed out"}}`)
		r.call("3", tool, "{}", text("ok"))
	}
	w.wantPhases("s", strings.TrimSpace(strings.Repeat("INTENT FAILED INTENT EXECUTED INTENT IN_DOUBT INTENT EXECUTED ", 2)))
}

func TestEqualJSONIsOneRequestForApproval(t *testing.T) {
	w := newWorld(t)
	r := w.rig("mcp", "--saga", "s", "--approve", "wire", "--wait", "0s")
	answer := func(args string) string {
		r.client.send(request("1", "wire", args))
		return r.client.next()
	}
	w.match(answer(`{"to":"x","amount":5}`), "approve s 2")
	w.match(answer(`{"amount":5.0,"to":"\u0078"}`), "approve s 2")
	w.match(answer(`{"to":"x","amount":5.000000000000000000001}`), "approve s 3")
	w.run(0, "reject", "s", "3")
	w.match(answer(`{"amount":5000000000000000000001e-21, "to":"x"}`), "was rejected")
	w.run(0, "approve", "s", "2")
	r.call("2", "wire", `{"amount":5,"to":"x"}`, text("sent"))
}

func TestAClientGoesOnAfterItsSagaIsUndone(t *testing.T) {
	w := newWorld(t)
	r := w.rig("mcp", "--saga", "work", "--policy", w.write("p.yaml", "tools: {look: {readOnly: true}}"))
	r.call("1", "look", "{}", text("ok"))
	w.run(0, "undo", "work")
	r.call("2", "look", "{}", text("ok"))
	w.wantPhases("work+2", "INTENT EXECUTED")
	w.match(w.run(0, "undo", "work"), `sagalog undo work\+2`)
}

func TestADoubtHoldsItsRepeatInTheSagaThatFollows(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{{"mcp"}, {"mcp", "--saga", "work"}} {
		t.Run(strings.Join(flags, " "), func(t *testing.T) {
			w := newWorld(t)
			r := w.rig(flags...)
			r.call("1", "charge", "{}", failure("the request timed out"))
			first := w.sagaIDs()[0]
			w.run(1, "undo", first)
			r.client.send(request("2", "charge", "{}"))
			w.match(r.client.next(), "nobody knows.*sagalog resolve "+first+" 2")
			w.run(0, "resolve", first, "2", "--did-not")
			r.call("3", "charge", "{}", text("ok"))
		})
	}
}

func TestAResolvedCallIsNotPutInDoubtAgain(t *testing.T) {
	w := newWorld(t)
	r := w.rig("mcp", "--saga", "s")
	r.client.pass(r.server, request("1", "charge", "{}"))
	w.run(0, "resolve", "s", "2", "--happened")
	r.hangUp()
	w.wantPhases("s", "INTENT EXECUTED")
}
