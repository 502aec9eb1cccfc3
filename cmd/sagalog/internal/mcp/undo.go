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

func undoer(p *policy.Policy, label string, client mcpwire.Client) engine.Undoer {
	return engine.Undoer{Server: label, Prepare: func(c saga.Call, r engine.Recorded) engine.Undo {
		return p.Undo(caller(client), c, r)
	}}
}

// undoWhileAlive leaves the rest pending if the server ends, and not failed or in doubt.
func undoWhileAlive(ctx context.Context, s *engine.Saga, u engine.Undoer, server *mcpwire.Server) (gone error) {
	prepare := u.Prepare
	u.Prepare = func(c saga.Call, r engine.Recorded) engine.Undo {
		select {
		case <-server.Gone():
			gone = fmt.Errorf("%w before the undo of call %d; run the undo again", mcpwire.ErrGone, c.Seq)
			return engine.Undo{Elsewhere: true}
		default:
			return prepare(c, r)
		}
	}
	_, err := s.Undo(ctx, u)
	return cmp.Or(err, gone)
}

func nextUndo(st *saga.State, label string) (saga.Call, bool) {
	for c := range st.Undos() {
		if c.Server == label {
			return c, true
		}
	}
	return saga.Call{}, false
}

// Undo carries out the undos that were asked for, of the calls with this label.
// While another process has its turn it waits, as long as that one makes
// progress.
func Undo(ctx context.Context, s *engine.Saga, p *policy.Policy, label string, client mcpwire.Client) error {
	for {
		if err := undoWhileAlive(ctx, s, undoer(p, label, client), client.Server); err != nil {
			return err
		}
		var (
			seq     int64
			pending bool
		)
		s.View(func(st *saga.State) { _, pending = nextUndo(st, label); seq = st.Seq })
		if !pending {
			return nil
		} else if moved, err := s.Await(ctx, 10*time.Second, func(st *saga.State) bool { return st.Seq > seq }); !moved {
			return err
		}
	}
}

// planUndo is the proxy's engine.Planner. A label does not tell two servers of
// one kind apart, so it undoes only in its own sagas, and there only its own calls
// and those from before its time.
func (p *proxy) planUndo(s *engine.Saga) func(context.Context) error {
	v := p.sagas.known(s.ID)
	p.mu.Lock()
	ready, client := p.ready, mcpwire.Client{Server: p.server, Version: p.version}
	p.mu.Unlock()
	if v == nil || !ready {
		return nil
	}
	mine := func(c saga.Call) bool {
		_, made := v.made.Load(c.Seq)
		return made || c.Run.Seq <= v.found && p.Policy.Undoes(c.Tool)
	}
	var (
		next    saga.Call
		pending bool
	)
	if s.View(func(st *saga.State) { next, pending = nextUndo(st, p.Label) }); !pending || !mine(next) {
		return nil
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
		u := undoer(p.Policy, p.Label, client)
		prepare := u.Prepare
		u.Prepare = func(c saga.Call, r engine.Recorded) engine.Undo {
			if !mine(c) {
				return engine.Undo{Elsewhere: true}
			}
			return prepare(c, r)
		}
		// The call that had the turn may have ended since the saga was read.
		err := s.Refresh(ctx)
		if err == nil {
			err = undoWhileAlive(ctx, s, u, p.server)
		}
		if err != nil && ctx.Err() == nil {
			p.Say(fmt.Sprintf("the undo of saga %q stopped: %v", s.ID, err))
		}
		return err
	}
}
