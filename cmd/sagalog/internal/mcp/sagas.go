package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/saga"
)

// A view is a saga that this proxy records in.
type view struct {
	*engine.Gate
	found int64    // its last seq when this proxy came to it
	made  sync.Map // the seqs of this proxy's calls that have an undo
}

// A client that names its sagas may go through any number of them.
const keptSagas = 1024

type sagas struct {
	Config
	named *lru.Cache[string, *view]

	mu  sync.Mutex
	own *view // for the calls that name no saga
}

func newSagas(config Config) *sagas {
	named, _ := lru.New[string, *view](keptSagas) // fails only for a size below 1
	return &sagas{Config: config, named: named}
}

func newView(g *engine.Gate) *view { return &view{Gate: g, found: g.Progress().Seq} }

// attach takes up the configured saga, if it exists, so that it can be undone
// before any new call. What is wrong with it, the first call will say.
func (s *sagas) attach(ctx context.Context) {
	if found, err := s.Engine.Gate(ctx, s.Saga); err == nil && found.Progress().Start.Mode == saga.Proxy {
		s.named.Add(s.Saga, newView(found))
	}
}

// get returns the saga of a call. It is begun only now, so that a session
// without calls leaves nothing.
func (s *sagas) get(ctx context.Context, asked string) (*view, error) {
	if id := cmp.Or(s.Saga, asked); id != "" {
		if v, ok := s.named.Get(id); ok {
			return v, nil
		}
		v, err := s.begin(ctx, id)
		if err != nil {
			return nil, err
		} else if first, raced, _ := s.named.PeekOrAdd(id, v); raced {
			return first, nil
		}
		return v, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.own == nil {
		// Ids in the order of time keep the journal's index compact.
		v, err := s.begin(ctx, "mcp-"+time.Now().UTC().Format("20060102-150405-")+strings.ToLower(rand.Text()[:8]))
		if err != nil {
			return nil, err
		}
		s.own = v
		s.Say("recording in saga " + v.ID())
	}
	return s.own, nil
}

func (s *sagas) begin(ctx context.Context, id string) (*view, error) {
	begun, _, err := s.Engine.Begin(ctx, id, saga.Start{Mode: saga.Proxy}, nil)
	if err != nil {
		return nil, err
	}
	return newView(begun), nil
}

// retire lets a new saga follow v, which has ended, and reports whether one will.
// An undo of the proxy's own saga does not end the client's session.
func (s *sagas) retire(v *view, asked string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.own == v {
		s.own = nil
		s.named.Add(v.ID(), v) // its undo may still have to be carried out
	}
	return s.Saga == "" && asked == ""
}

// known returns nil for a saga that this proxy has no part in.
func (s *sagas) known(id string) *view {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.own != nil && s.own.ID() == id {
		return s.own
	}
	v, _ := s.named.Peek(id)
	return v
}

// complete ends the proxy's own saga. Others may go on with one that has a name.
func (s *sagas) complete(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.own == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, journalTimeout)
	defer cancel()
	if err := s.own.Commit(ctx); err != nil && !errors.Is(err, saga.ErrEnded) {
		return fmt.Errorf("complete saga %q: %w", s.own.ID(), err)
	}
	return nil
}
