package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sagalog/sagalog/cmd/sagalog/internal/mcp/mcpwire"
	"github.com/sagalog/sagalog/internal/saga"
)

// An ending is the server's last word on a call.
type ending struct {
	step    saga.Step
	result  []byte
	problem string
}

func endingOf(result mcpwire.Value, members mcpwire.Object, err error) *ending {
	if err == nil {
		err = mcpwire.ToolError(members)
	}
	if err == nil {
		return &ending{step: saga.Done, result: result}
	} else if _, failed := errors.AsType[mcpwire.Refusal](err); failed {
		return &ending{saga.Failed, result, err.Error()}
	}
	return &ending{saga.Doubt, result, err.Error()}
}

// endingOfCall returns nil if the response is no outcome yet.
func (p *proxy) endingOfCall(x *exchange, m *mcpwire.Message) *ending {
	result, err := mcpwire.ResultOf(m.Object)
	members := result.Object()
	var task string
	switch kind := members.Get("resultType").Text(); {
	case kind == "input_required":
		p.park(x.call, questionOf(x.request, members.Get("requestState")))
		return nil
	case kind == "task":
		task = members.Get("taskId").Text()
	case x.request.asTask:
		task = members.Get("task").Object().Get("taskId").Text()
	}
	if task == "" {
		return endingOf(result, members, err)
	}
	p.mu.Lock()
	p.tasks[task] = x.call
	p.mu.Unlock()
	_, last := p.endingOfStatus(task, members)
	return last
}

// endingOfTask reads the response to a request about a task.
func (p *proxy) endingOfTask(task, method string, response mcpwire.Object) (*call, *ending) {
	result, err := mcpwire.ResultOf(response)
	switch {
	case method == "tasks/result" && err != nil:
		// It may be the call's error, or say that the server has forgotten the task.
		return p.endTask(task, &ending{step: saga.Doubt, problem: err.Error()})
	case method == "tasks/result":
		return p.endTask(task, endingOf(result, result.Object(), nil))
	case method == "tasks/get", method == "tasks/cancel":
		return p.endingOfStatus(task, result.Object())
	}
	return nil, nil
}

func (p *proxy) endingOfStatus(task string, status mcpwire.Object) (*call, *ending) {
	switch result := status.Get("result"); status.Get("status").Text() {
	case "completed":
		if result.Is("{") { // else tasks/result has it
			return p.endTask(task, endingOf(result, result.Object(), nil))
		}
	case "failed":
		problem := cmp.Or(status.Get("error").Object().Get("message").Text(), status.Get("statusMessage").Text(), "the task failed")
		return p.endTask(task, &ending{step: saga.Failed, problem: problem})
	case "cancelled":
		return p.endTask(task, &ending{step: saga.Doubt, problem: "the task was cancelled"})
	}
	return nil, nil
}

func (p *proxy) endTask(task string, last *ending) (*call, *ending) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.tasks[task]
	if c == nil {
		return nil, nil
	}
	delete(p.tasks, task)
	return c, last
}

// A question is what the client must repeat to go on with a call after input_required.
type question struct {
	saga, tool  string
	args, state [sha256.Size]byte
}

func questionOf(r *toolRequest, state mcpwire.Value) question {
	return question{r.saga, r.tool, sha256.Sum256(r.args), sha256.Sum256([]byte(state.Text()))}
}

func (p *proxy) park(c *call, q question) {
	p.mu.Lock()
	p.asking[q] = append(p.asking[q], c)
	p.mu.Unlock()
	p.forgetLater(c, func() bool { return p.unpark(q, c) })
}

// unpark needs p.mu.
func (p *proxy) unpark(q question, c *call) bool {
	i := slices.Index(p.asking[q], c)
	if i >= 0 {
		if p.asking[q] = slices.Delete(p.asking[q], i, i+1); len(p.asking[q]) == 0 {
			delete(p.asking, q)
		}
	}
	return i >= 0
}

// resume returns the call that the request goes on with, if there is one. It has
// its intent, and its approval.
func (a *admission) resume() *call {
	if !a.request.answers && a.request.state.Text() == "" {
		return nil
	}
	var c *call
	q := questionOf(a.request, a.request.state)
	a.mu.Lock()
	if parked := a.asking[q]; parked != nil {
		c = parked[0]
		a.unpark(q, c)
	}
	a.mu.Unlock()
	if c != nil && c.judgement.Serial {
		_ = a.takeTurn() // send sees the same
	}
	return c
}

// forgetLater bounds what is kept for calls that may never end. forget runs
// under p.mu, and reports whether the call was still waiting.
func (p *proxy) forgetLater(c *call, forget func() bool) {
	time.AfterFunc(time.Hour, func() {
		p.mu.Lock()
		waiting := forget()
		p.mu.Unlock()
		if waiting {
			noReader := func() {}
			p.work(noReader, func() {
				p.end(c, &ending{step: saga.Doubt, problem: "the client did not go on with the call"}, noReader)
			})
		}
	})
}

// doubt records that the outcome is unknown, for now.
func (p *proxy) doubt(c *call, why string) { p.record(c, &ending{step: saga.Doubt, problem: why}) }

// end records the outcome, with what the undo will compare.
func (p *proxy) end(c *call, last *ending, stepAside func()) {
	if c.judgement.Serial {
		stepAside() // the reader of the server has the answers to the reads
	}
	p.record(c, last)
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, c)
}

func (p *proxy) record(c *call, last *ending) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last.step == saga.Doubt && c.doubted {
		return
	}
	c.doubted = last.step == saga.Doubt
	j, o := c.judgement, saga.Outcome{Step: last.step}
	if last.step == saga.Done && j.Request.Effect == saga.Undoable {
		ctx, cancel := context.WithTimeout(context.Background(), snapshotTimeout)
		o.After = j.After(ctx, c.server, last.result)
		cancel()
	}
	o.Result, o.Redacted = j.Secrets.Hide(last.result)
	o.Error = j.Secrets.Text(last.problem)
	if _, _, err := c.view.End(context.Background(), c.attempt, &o); err != nil && !errors.Is(err, saga.ErrDecided) {
		p.Say(fmt.Sprintf("the outcome of call %d of saga %q could not be recorded, so it stays in doubt: %v", c.attempt.Call, c.view.ID, err))
	}
}
