package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/sagalog/sagalog/cmd/sagalog/internal/mcp/mcpwire"
	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/policy"
	"github.com/sagalog/sagalog/internal/saga"
)

// Clients give up after about a minute, and should hear the reason before that.
const (
	journalTimeout  = 20 * time.Second
	snapshotTimeout = 20 * time.Second
)

// A call is a tool call in a saga. It takes several exchanges if the server asks
// for input or makes it a task.
type call struct {
	view    *view
	attempt saga.Attempt
	server  policy.Caller

	mu        sync.Mutex
	judgement *policy.Judgement
	doubted   bool
}

// A notRun tells the model why its call did not reach the server.
type notRun string

func (n notRun) Error() string { return string(n) }

// An admission is an exchange on its way to the server.
type admission struct {
	*proxy
	*exchange
	stepAside func()
	leave     func() // the turn, if it has taken one
}

// admit sends the line to the server if its intent is on disk, and otherwise answers it.
func (p *proxy) admit(x *exchange, line []byte, stepAside, done func()) {
	a := &admission{proxy: p, exchange: x, stepAside: stepAside, leave: func() {}}
	var err error
	c := a.resume()
	if c == nil {
		c, err = a.begin()
	}
	release := func() { a.leave(); done() }
	if err == nil {
		err = a.send(c, line, release)
	}
	if err == nil {
		return
	}
	release()
	p.mu.Lock()
	p.forget(x)
	p.mu.Unlock()
	if _, told := errors.AsType[notRun](err); !told {
		p.Say(fmt.Sprintf("a call of %s was refused, as it could not be recorded: %v", x.request.tool, err))
		err = fmt.Errorf("sagalog could not record this call, so it did not run: %w. Tell the user", err)
	}
	if x.ctx.Err() == nil {
		p.answer(x, err.Error()+".")
	}
}

// answer speaks in the server's place. The result has no structuredContent, which
// a client would hold against the tool's schema.
func (p *proxy) answer(x *exchange, text string) {
	if x.request.asTask {
		p.toClient(mcpwire.ErrorResponse(x.rawID, mcpwire.CodeInvalidRequest, text))
		return
	}
	resultType := ""
	if x.request.version != "" {
		resultType = `"resultType":"complete",`
	}
	p.toClient(mcpwire.Response(x.rawID, fmt.Sprintf(`{%s"content":[{"type":"text","text":%s}],"isError":true}`, resultType, mcpwire.Quote(text))))
}

func (a *admission) send(c *call, line []byte, release func()) error {
	j := c.judgement
	if j.Serial {
		// A call that hangs gives up its turn when it comes into doubt.
		overdue, now := time.AfterFunc(cmp.Or(j.Request.Timeout, saga.DefaultTimeout), release), release
		release = func() { overdue.Stop(); now() }
	}
	a.mu.Lock()
	err := a.stopped()
	if a.open[c] = true; err == nil {
		a.call, a.release = c, release
	}
	a.mu.Unlock()
	if err != nil {
		a.end(c, &ending{step: saga.Failed, problem: err.Error()}, a.stepAside)
		return err
	}
	_ = a.server.Send(line) // if the server has gone, the call is left in doubt
	if !j.Serial {
		release()
	}
	return nil
}

const (
	errCancelled = notRun("The client cancelled the call before it was sent")
	errGone      = notRun("The server ended before the call was sent, so it did not run")
)

func (a *admission) stopped() error {
	select {
	case <-a.ctx.Done():
		return errCancelled
	case <-a.server.Gone():
		return errGone
	case <-a.stopping:
		return errGone
	default:
		return nil
	}
}

func (a *admission) takeTurn() error {
	var turn <-chan struct{}
	turn, a.leave = a.turns.join()
	a.stepAside()
	select {
	case <-turn:
	case <-a.ctx.Done():
	case <-a.stopping:
	}
	return a.stopped()
}

// begin takes a new call as far as its intent.
func (a *admission) begin() (*call, error) {
	j := a.Policy.Judge(a.request.tool, a.request.args)
	c := &call{judgement: j, server: caller(mcpwire.Client{Server: a.server, Version: a.request.version})}
	q := &j.Request
	q.Server = a.Label
	if q.Refusal != "" || q.Approval != 0 {
		if err := a.gate(c); err != nil {
			return nil, err
		}
	}
	if j.Serial {
		if err := a.takeTurn(); err != nil {
			return nil, err
		}
	}
	if q.Effect == saga.Undoable {
		ctx, cancel := context.WithTimeout(a.ctx, snapshotTimeout)
		j.Before(ctx, c.server)
		cancel()
	}
	if err := a.stopped(); err != nil {
		return nil, err
	}
	answer, err := a.ask(c)
	if err != nil {
		return nil, err
	} else if answer.Verdict != saga.Go {
		return nil, a.explain(c, answer)
	}
	if c.attempt = answer.Attempt; answer.Call.Effect == saga.Undoable {
		c.view.made.Store(answer.Call.Seq, true)
	}
	return c, nil
}

// gate returns nil once the call is approved.
func (a *admission) gate(c *call) error {
	q := &c.judgement.Request
	q.Peek = true
	defer func() { q.Peek = false }()
	answer, err := a.ask(c)
	if q.Call = answer.Call.Seq; err == nil && answer.Verdict == saga.Wait {
		a.stepAside()
		a.Say(fmt.Sprintf("%s waits for approval: %s", q.Tool, a.Command("approve", c.view.ID, strconv.FormatInt(q.Call, 10))))
		ctx, cancel := context.WithCancel(a.ctx)
		defer cancel()
		defer context.AfterFunc(a.closing, cancel)()
		if err := c.view.AwaitDecision(ctx, q.Call, a.Wait); ctx.Err() != nil {
			return a.explain(c, answer) // an approval that comes now is kept for the next call
		} else if err != nil {
			return err
		}
		answer, err = a.ask(c)
	}
	if err != nil || answer.Verdict == saga.Clear {
		return err
	}
	return a.explain(c, answer)
}

// ask puts the request to its saga.
func (a *admission) ask(c *call) (answer engine.Answer, err error) {
	// A cancellation must not interrupt this: nobody would know whether the intent is stored.
	ctx, cancel := context.WithTimeoutCause(context.Background(), journalTimeout, errors.New("the journal is locked or does not answer"))
	defer cancel()
	q := &c.judgement.Request
	for {
		if q.Call == 0 {
			if c.view, err = a.sagas.get(ctx, a.request.saga); err != nil {
				return answer, err
			}
		}
		if answer, err = c.view.Open(ctx, q); !errors.Is(err, saga.ErrEnded) {
			return answer, err
		} else if q.Call != 0 || !a.sagas.retire(c.view, a.request.saga) {
			return answer, notRun(fmt.Sprintf("This call did not run: saga %q takes no more calls, as %v. Tell the user", c.view.ID, err))
		}
	}
}

func (a *admission) explain(c *call, answer engine.Answer) error {
	call, seq := answer.Call, strconv.FormatInt(answer.Call.Seq, 10)
	var text string
	switch call.Run.Step {
	case saga.Waiting:
		text = fmt.Sprintf("This call of %s is pending: it has not run, and waits for a person's approval. Do not approve it yourself. "+
			"Ask the user to run `%s` or `%s`. Once it is approved, make the same call again, with exactly the same arguments",
			call.Tool, a.Command("approve", c.view.ID, seq), a.Command("reject", c.view.ID, seq))
	case saga.Refused:
		text = fmt.Sprintf("This call of %s was refused, and did not run: %s. Do not try it again or work round it; tell the user", call.Tool, call.Run.Error)
	case saga.Rejected:
		text = fmt.Sprintf("This call of %s was rejected by %s, and did not run: %s. Do not try it again or work round it; ask the user what to do instead",
			call.Tool, call.Decision.By, cmp.Or(call.Decision.Reason, "no reason was given"))
	case saga.Expired:
		text = fmt.Sprintf("This call of %s did not run: its request for approval has expired. Make it again to ask anew", call.Tool)
	default:
		text = fmt.Sprintf("This call of %s did not run a second time: an identical one has just used the approval, and is %s. Check its effect before you ask again",
			call.Tool, call.Run.Step)
	}
	return notRun(text)
}

// caller lets a policy call the server's tools.
func caller(client mcpwire.Client) policy.Caller {
	return func(ctx context.Context, tool string, args []byte) ([]byte, error) {
		result, err := client.Call(ctx, tool, args)
		if refusal, ok := errors.AsType[mcpwire.Refusal](err); ok {
			err = policy.Failure(refusal)
		}
		return result, err
	}
}
