package limit

import (
	"fmt"
	"sync"
)

// ErrHeld means that a request was not made to wait, and can be sent again.
var ErrHeld = fmt.Errorf("this agent already has %d requests held in a wait, which is the limit", Held)

// Waits counts the requests that are held for each agent. The zero value is ready for use.
type Waits struct {
	mu   sync.Mutex
	held map[string]int
}

// Enter counts a request until leave is called, or returns [ErrHeld].
func (w *Waits) Enter(agent string) (leave func(), _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.held[agent] >= Held {
		return nil, ErrHeld
	}
	if w.held == nil {
		w.held = map[string]int{}
	}
	w.held[agent]++
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.held[agent]--
		if w.held[agent] == 0 {
			delete(w.held, agent)
		}
	}, nil
}
