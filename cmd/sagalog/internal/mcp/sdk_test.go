package mcp_test

import (
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

type object = map[string]any

// reference returns the command of one of the reference servers.
func reference(t testing.TB, name string, args ...string) []string {
	testenv.Program(t, "node")
	return append([]string{testenv.Program(t, "mcp-server-"+name)}, args...)
}

func newClient(options *sdk.ClientOptions) *sdk.Client {
	if options == nil {
		options = &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}} // without roots
	}
	return sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, options)
}

// A session is the Go SDK's client on a proxy.
type session struct {
	*world
	*sdk.ClientSession
	saga string // for _meta
}

func (w *world) connect(client *sdk.Client, server []string, flags ...string) *session {
	w.Helper()
	cmd, _ := w.command(slices.Concat([]string{"mcp"}, flags, []string{"--"}, server)...)
	return w.connectTo(client, cmd)
}

func (w *world) connectTo(client *sdk.Client, cmd *exec.Cmd) *session {
	w.Helper()
	s, err := client.Connect(w.Context(), &sdk.CommandTransport{Command: cmd, TerminateDuration: longEnough}, nil)
	testenv.Must(w, err)
	w.Cleanup(func() { _ = s.Close() })
	return &session{world: w, ClientSession: s}
}

// try returns the text of the result, and whether the call succeeded.
func (s *session) try(tool string, args object) (string, bool) {
	params := &sdk.CallToolParams{Name: tool, Arguments: args}
	if s.saga != "" {
		params.Meta = sdk.Meta{"sagalog/saga": s.saga}
	}
	result, err := s.CallTool(s.Context(), params)
	if err != nil {
		return err.Error(), false
	}
	var all strings.Builder
	for _, block := range result.Content {
		if block, ok := block.(*sdk.TextContent); ok {
			all.WriteString(block.Text)
		}
	}
	return all.String(), !result.IsError
}

func (s *session) call(tool string, args object) string {
	s.Helper()
	answer, ok := s.try(tool, args)
	if !ok {
		s.Fatalf("%s failed: %s", tool, answer)
	}
	return answer
}

func (s *session) end() { testenv.Must(s, s.Close()) }

func accept(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	return &sdk.ElicitResult{Action: "accept", Content: object{"name": "the operator"}}, nil
}

func TestTheGoClientUsesEverythingThroughTheProxy(t *testing.T) {
	w := newWorld(t)
	progress := make(chan float64, 10)
	client := newClient(&sdk.ClientOptions{
		ElicitationHandler: accept,
		CreateMessageHandler: func(context.Context, *sdk.CreateMessageRequest) (*sdk.CreateMessageResult, error) { //nolint:staticcheck // servers still sample
			return &sdk.CreateMessageResult{Model: "none", Role: "assistant", Content: &sdk.TextContent{Text: "a sample"}}, nil //nolint:staticcheck // likewise
		},
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) { progress <- r.Params.Progress },
	})
	client.AddRoots(&sdk.Root{URI: "file:///the/root"}) //nolint:staticcheck // and ask for roots
	w.env = append(w.env, "SERVICE_API_KEY=key-77c1d05f")
	s := w.connect(client, reference(t, "everything", "stdio", "--password", "pw-90b3e6aa"), "--saga", "s")

	w.eventually("the tools that need the client", func() bool { _, ok := s.try("get-roots-list", object{}); return ok })
	w.match(s.call("get-roots-list", object{}), "file:///the/root")
	w.match(s.call("trigger-sampling-request", object{"prompt": "say"}), "a sample")
	w.match(s.call("trigger-elicitation-request", object{}), "the operator")
	w.match(s.call("get-env", object{}), "key-77c1d05f")
	var calls sync.WaitGroup
	for range 10 {
		calls.Go(func() {
			if sum, _ := s.try("get-sum", object{"a": 2, "b": 3}); !strings.Contains(sum, "5") {
				t.Errorf("the sum is %s", sum)
			}
		})
	}
	calls.Wait()

	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-progress; cancel() }()
	if _, err := s.CallTool(ctx, &sdk.CallToolParams{
		Name: "trigger-long-running-operation", Arguments: object{"duration": 600, "steps": 1200}, Meta: sdk.Meta{"progressToken": "p"},
	}); err == nil {
		t.Fatal("the call was not cancelled")
	}
	w.awaitPhase("EXECUTED INTENT IN_DOUBT")
	if journal := w.run(0, "export"); strings.Contains(journal, "key-77c1d05f") || strings.Contains(journal, "pw-90b3e6aa") {
		t.Error("the journal holds a secret of the server")
	}
}

// runStatelessServer is the Go SDK's server, with a counter that asks before it adds.
func runStatelessServer([]string) error {
	type amount struct {
		N int `json:"n"`
	}
	var total int
	server := sdk.NewServer(&sdk.Implementation{Name: "counter", Version: "1"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "add"}, func(_ context.Context, r *sdk.CallToolRequest, in amount) (*sdk.CallToolResult, amount, error) {
		if in.N > 0 && r.Params.InputResponses == nil {
			question := &sdk.ElicitParams{Message: "Who asks?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"}}}`)}
			return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{"who": question}, RequestState: "asked"}, amount{}, nil
		}
		total += in.N
		return nil, amount{total}, nil
	})
	return server.Run(context.Background(), &sdk.StdioTransport{})
}

func TestTheStatelessProtocolIsRecordedGatedAndUndone(t *testing.T) {
	w := newWorld(t)
	s := w.connect(newClient(&sdk.ClientOptions{ElicitationHandler: accept}), child(t, "stateless"), "--saga", "s", "--wait", "0s", "--policy", w.write("p.yaml", `
server: counter
tools:
  add:
    readOnly: args.n == 0
    approve: args.n > 0
    before:
      total: {call: add, args: {n: 0}, keep: read.data.n}
    undo: {call: add, args: {n: before.total - result.data.n}}
`))
	if version := s.InitializeResult().ProtocolVersion; version != "2026-07-28" {
		t.Fatalf("the version is %s", version)
	}
	answer, _ := s.try("add", object{"n": 5})
	w.match(answer, "pending")
	w.approveFirst()
	w.match(s.call("add", object{"n": 5}), `"n":5`)
	w.wantPhases("s", "AWAITING_APPROVAL APPROVED INTENT EXECUTED")
	w.run(0, "undo", "s", "--to", "1", "--wait", "1m")
	w.match(s.call("add", object{"n": 0}), `"n":0`)
}

func TestTheTypeScriptClientsWorkThroughTheProxy(t *testing.T) {
	t.Parallel()
	for _, sdk := range []string{"sdk", "client"} {
		t.Run(sdk, func(t *testing.T) {
			w := newWorld(t)
			everything, filesystem := reference(t, "everything", "stdio"), reference(t, "filesystem", w.dir)
			installed, err := filepath.EvalSymlinks(everything[0])
			testenv.Must(t, err)
			drive := func(scene string, server []string, flags ...string) string {
				proxy, stderr := w.command(slices.Concat([]string{"mcp", "--saga", scene}, flags, []string{"--"}, server)...)
				cmd := exec.CommandContext(t.Context(), "node", slices.Concat([]string{"testdata/client.cjs", installed, sdk, scene}, proxy.Args)...)
				cmd.Env, cmd.Stderr = proxy.Env, stderr
				out, err := cmd.Output()
				testenv.Must(t, err)
				return string(out)
			}
			w.match(drive("everything", everything), `Echo: héllo.*a sample.*the operator.*file:///the/root.*progress 1.*cancelled`)
			w.match(w.phases("everything"), `^(INTENT EXECUTED ){4}INTENT FAILED$`) // the server lists the cancelled tool as read-only

			w.write("a.txt", "one\r\n")
			w.match(drive("files", filesystem, "--preset", "filesystem", "--approve", "move_file", "--deny", "create_*", "--wait", "0s"),
				`Successfully wrote.*error: .*pending.*error: .*refused`)
			w.wantFile("a.txt", "two")
			w.run(0, slices.Concat([]string{"undo", "files", "--preset", "filesystem", "--"}, filesystem)...)
			w.wantFile("a.txt", "one\r\n")

			if sdk == "sdk" { // the later one has left tasks to an extension
				w.match(drive("task", everything), "taskCreated.*Research Report")
				w.wantPhases("task", "INTENT EXECUTED")
				w.match(string(w.entries("task")[2].Payload), "Research Report")
			}
		})
	}
}
