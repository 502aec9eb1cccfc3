package evidence

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/internal/test/storetest"
)

const policyFile = "testdata/policy.yaml"

// An agent works on orders through one way in. An order is a charge, which is call 2, and
// then a wire, which is call 4 and needs approval. Each method returns what the agent was
// told. Its process starts when it is needed, and runs until stop.
type agent interface {
	// begin charges, and asks for the wire.
	begin(id string) string
	// resume asks for the wire again.
	resume(id string) string
	// undo runs the undos that were asked for.
	undo(id string) string
	stop()
}

var ways = map[string]func(*site) agent{
	"go":     func(s *site) agent { return &program{site: s} },
	"worker": func(s *site) agent { return &program{site: s, worker: true} },
	"mcp":    func(s *site) agent { return &proxy{site: s} },
	"http":   func(s *site) agent { return &remote{site: s} },
}

// through runs a test on each store through each of the named ways. start returns an agent of that way.
func through(t *testing.T, names string, test func(s *site, start func(*site) agent)) {
	t.Parallel()
	for name := range strings.FieldsSeq(names) {
		t.Run(name, func(t *testing.T) { eachStore(t, func(s *site) { test(s, ways[name]) }) })
	}
}

// A process is a child that is spoken to through its standard input and output.
type process struct {
	in     io.WriteCloser
	out    *bufio.Reader
	stderr bytes.Buffer // to be read after stop
	stop   func()
}

func (s *site) start(cmd *exec.Cmd) *process {
	p := &process{}
	out, err := cmd.StdoutPipe()
	must(s, err)
	p.in, err = cmd.StdinPipe()
	must(s, err)
	p.out, cmd.Stderr = bufio.NewReader(out), &p.stderr
	must(s, cmd.Start())
	p.stop = sync.OnceFunc(func() {
		// A server ends at the signal, and the others with their input. Any may have ended already.
		_ = p.in.Close()
		if cmd.Args[1] == "serve" {
			_ = cmd.Process.Signal(os.Interrupt)
		}
		_ = cmd.Wait()
	})
	s.Cleanup(p.stop)
	return p
}

func (p *process) line(t *testing.T) string {
	line, err := p.out.ReadString('\n')
	if err != nil {
		p.stop()
		t.Fatalf("%v: %s", err, &p.stderr)
	}
	return strings.TrimSpace(line)
}

func shopTool(l ledger, name, undo string) *sagalog.Tool[string, string] {
	return sagalog.NewTool(name, func(ctx context.Context, order string) (string, error) {
		return "done", l.add(name, order, sagalog.IdempotencyKey(ctx))
	}).Undo(func(ctx context.Context, order, _ string) error {
		return l.add(undo, order, sagalog.IdempotencyKey(ctx))
	})
}

func orderWorkflow(l ledger) (order *sagalog.Workflow[string], all []sagalog.Definition) {
	charge, wire := shopTool(l, "charge", "refund"), shopTool(l, "wire", "recall").NeedsApproval(time.Hour)
	order = sagalog.NewWorkflow("order", func(ctx context.Context, id string) error {
		_, err := charge.Call(ctx, id)
		if err == nil {
			_, err = wire.Call(ctx, id)
		}
		return err
	})
	return order, []sagalog.Definition{order, charge, wire}
}

// runProgram answers each line of its input, which is a verb and a saga's id, with an error or "ok".
func runProgram(args []string) error {
	ctx := context.Background()
	store, err := storetest.Open(ctx, os.Getenv("SAGALOG_DB"))
	if err != nil {
		return err
	}
	j := sagalog.New(store)
	defer j.Close()
	if path := os.Getenv("SAGALOG_PUBKEY"); path != "" {
		key, err := anchor.ReadPublicKey(path)
		if err != nil {
			return err
		}
		(&anchor.Verifier{Store: store, Keys: []*anchor.PublicKey{key}, Anchors: []anchor.Anchor{anchor.Dir(os.Getenv("SAGALOG_ANCHOR"))}}).Guard()
	}
	order, all := orderWorkflow(ledger(args[0]))
	if err := j.Register(all...); err != nil {
		return err
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		switch verb, id, _ := strings.Cut(lines.Text(), " "); verb {
		case "run":
			err = order.Run(ctx, j, id, id)
		case "start":
			err = order.Start(ctx, j, id, id)
		default:
			err = j.WorkOnce(ctx)
		}
		if err == nil {
			err = errors.New("ok")
		}
		fmt.Println(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return nil
}

// A program is a Go program that runs its workflows itself, or leaves them to a worker.
type program struct {
	*site
	worker bool
	child  *process
}

func (p *program) ask(verb, id string) string {
	if p.child == nil {
		p.child = p.start(p.command(p.app, "program", string(p.ledger)))
	}
	fmt.Fprintln(p.child.in, verb, id)
	return p.child.line(p.T)
}

func (p *program) begin(id string) string {
	if p.worker {
		if answer := p.ask("start", id); answer != "ok" {
			return answer
		}
	}
	return p.resume(id)
}

func (p *program) resume(id string) string {
	if p.worker {
		return p.ask("work", "")
	}
	return p.ask("run", id)
}

func (p *program) undo(string) string { return p.ask("work", "") }

func (p *program) stop() {
	if p.child != nil {
		p.child.stop()
		p.child = nil
	}
}

type input struct {
	Order string `json:"order"`
}

// runShop is the MCP server behind the proxy.
func runShop(args []string) error {
	server := sdk.NewServer(&sdk.Implementation{Name: "shop", Version: "1"}, nil)
	for _, name := range []string{"charge", "wire", "refund", "recall"} {
		sdk.AddTool(server, &sdk.Tool{Name: name}, func(_ context.Context, _ *sdk.CallToolRequest, in input) (*sdk.CallToolResult, input, error) {
			return nil, in, ledger(args[0]).add(name, in.Order, "")
		})
	}
	return server.Run(context.Background(), &sdk.StdioTransport{})
}

// A proxy is an MCP client with `sagalog mcp` before its server. It starts anew for another saga.
type proxy struct {
	*site
	id      string
	child   *process
	session *sdk.ClientSession
}

func (p *proxy) withShop(args ...string) []string {
	self, err := os.Executable()
	must(p, err)
	return append(args, "--policy", policyFile, "--", "env", "SAGALOG_TEST_CHILD=shop", self, string(p.ledger))
}

func (p *proxy) call(id, tool string) (answer string, done bool) {
	if p.id != id {
		p.stop()
		child := p.start(p.command(p.app, "sagalog", p.withShop("mcp", "--saga", id, "--wait", "1ms")...))
		client := sdk.NewClient(&sdk.Implementation{Name: "agent", Version: "1"}, nil)
		session, err := client.Connect(p.Context(), &sdk.IOTransport{Reader: io.NopCloser(child.out), Writer: child.in}, nil)
		if err != nil {
			child.stop()
			return child.stderr.String(), false
		}
		p.id, p.child, p.session = id, child, session
		p.Cleanup(p.stop)
	}
	result, err := p.session.CallTool(p.Context(), &sdk.CallToolParams{Name: tool, Arguments: input{id}})
	if err != nil {
		return err.Error(), false
	}
	return result.Content[0].(*sdk.TextContent).Text, !result.IsError
}

func (p *proxy) begin(id string) string {
	if answer, done := p.call(id, "charge"); !done {
		return answer
	}
	return p.resume(id)
}

func (p *proxy) resume(id string) string {
	answer, _ := p.call(id, "wire")
	return answer
}

func (p *proxy) undo(id string) string {
	out, _ := p.try(p.withShop("undo", id)...)
	return out
}

func (p *proxy) stop() {
	if p.child != nil {
		p.child.stop()
		_ = p.session.Close() // its pipes are closed already
		p.id, p.child = "", nil
	}
}

// A remote is an agent that asks `sagalog serve` before each call.
type remote struct {
	*site
	child       *process
	base, token string
}

func (r *remote) send(method, path, body string) (status int, answer string) {
	if r.child == nil {
		r.child = r.start(r.command(r.app, "sagalog", "serve", "--listen", "127.0.0.1:0", "--policy", policyFile))
		r.child.line(r.T)
		r.base, r.token, _ = strings.Cut(strings.TrimPrefix(r.child.line(r.T), "Sign in: "), "/signin?token=")
	}
	request, err := http.NewRequestWithContext(r.Context(), method, r.base+path, strings.NewReader(body))
	must(r, err)
	request.Close = true
	request.Header.Set("Authorization", "Bearer "+r.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	must(r, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(r, err)
	return response.StatusCode, string(text)
}

// act asks at a path, and on the verdict go has the effect and reports it.
func (r *remote) act(id, effect, path, body, outcome string) (answer string, done bool) {
	_, answer = r.send(http.MethodPost, "/v1/sagas/"+id+path, body)
	var got struct {
		Verdict, IdempotencyKey string
		Seq, Attempt            int
	}
	must(r, json.Unmarshal([]byte(answer), &got))
	if got.Verdict != "go" {
		return answer, got.Verdict == "done"
	}
	must(r, r.ledger.add(effect, id, got.IdempotencyKey))
	status, answer := r.send(http.MethodPost, "/v1/sagas/"+id+fmt.Sprintf(outcome, got.Seq), fmt.Sprintf(`{"attempt":%d,"outcome":"done"}`, got.Attempt))
	return answer, status == http.StatusOK
}

func (r *remote) call(id, tool string) (answer string, done bool) {
	body := fmt.Sprintf(`{"toolName":%q,"key":%[1]q,"input":{"order":%q},"effect":"undoable"}`, tool, id)
	return r.act(id, tool, "/calls", body, "/calls/%d/outcome")
}

func (r *remote) begin(id string) string {
	if status, answer := r.send(http.MethodPut, "/v1/sagas/"+id, ""); status >= http.StatusBadRequest {
		return answer
	} else if answer, done := r.call(id, "charge"); !done {
		return answer
	}
	return r.resume(id)
}

func (r *remote) resume(id string) string {
	answer, _ := r.call(id, "wire")
	return answer
}

func (r *remote) undo(id string) string {
	r.act(id, "recall", "/calls/4/undo", "", "/calls/%d/undo/outcome")
	answer, _ := r.act(id, "refund", "/calls/2/undo", "", "/calls/%d/undo/outcome")
	return answer
}

func (r *remote) verdict(method string) string {
	_, answer := r.send(method, "/v1/verification", "")
	var got struct{ Verdict string }
	must(r, json.Unmarshal([]byte(answer), &got))
	return got.Verdict
}

func (r *remote) stop() {
	if r.child != nil {
		r.child.stop()
		r.child = nil
	}
}
