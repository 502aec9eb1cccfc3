package mcp

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sagalog/sagalog/cmd/sagalog/internal/mcp/mcpwire"
	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/policy"
	"github.com/sagalog/sagalog/internal/saga"
)

// Undo carries out the undos that were asked for, of the calls with this label.
// While another process has its turn it waits, as long as that one makes progress.
func Undo(ctx context.Context, g *engine.Gate, p *policy.Policy, label string, client mcpwire.Client) error {
	return runUndos(ctx, g, p, client, engine.Undoer{Server: label, Patience: 10 * time.Second}, func(saga.Call) bool { return true })
}

// runUndos stops at a call that is not mine. If the server ends, it leaves the rest
// pending, and not failed or in doubt.
func runUndos(ctx context.Context, g *engine.Gate, p *policy.Policy, client mcpwire.Client, u engine.Undoer, mine func(saga.Call) bool) error {
	var gone error
	u.Prepare = func(c saga.Call, r engine.Recorded) engine.Undo {
		select {
		case <-client.Server.Gone():
			gone = fmt.Errorf("%w before the undo of call %d; run the undo again", mcpwire.ErrGone, c.Seq)
		default:
		}
		if gone != nil || !mine(c) {
			return engine.Undo{Elsewhere: true}
		}
		return p.Undo(client.Call, c, r, g.FormerSecrets(ctx)...)
	}
	err := g.RunUndos(ctx, u)
	return cmp.Or(err, gone)
}

// planUndo is the proxy's engine.Planner. A label does not tell two servers of
// one kind apart, so it undoes only in its own sagas, and there only its own calls
// and those from before its time.
func (p *proxy) planUndo(due engine.Due) (func(context.Context) error, error) {
	v := p.sagas.known(due.ID())
	p.mu.Lock()
	ready, client := p.ready, mcpwire.Client{Server: p.server, Version: p.version}
	p.mu.Unlock()
	mine := func(c saga.Call) bool {
		_, made := v.made.Load(c.Seq)
		return made || c.Run.Seq <= v.found && p.Policy.Undoes(c.Tool)
	}
	if next := due.NextUndo(p.Label); v == nil || !ready || next.Seq == 0 || !mine(next) {
		return nil, nil
	}
	return func(ctx context.Context) error {
		defer p.needServer()()
		turn, leave := p.turns.join()
		defer leave()
		select {
		case <-turn:
		case <-ctx.Done():
			return nil
		}
		err := runUndos(ctx, v.Gate, p.Policy, client, engine.Undoer{Server: p.Label}, mine)
		if err != nil && ctx.Err() == nil {
			p.Say(fmt.Sprintf("the undo of saga %q stopped: %v", due.ID(), err))
		}
		return err
	}, nil
}
