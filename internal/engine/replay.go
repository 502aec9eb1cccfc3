package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sagalog/sagalog/internal/saga"
)

// catchUpTime is how long an effect waits for the other goroutines of a body to
// make their next recorded call, before the body counts as diverged.
const catchUpTime = 2 * time.Second

// What stops a body, without anything being undone.
var (
	ErrOvertaken = errors.New("another process is running it")
	ErrDiverged  = errors.New("the body no longer makes its recorded calls")
)

// A replay matches the calls of a body with those that were recorded when it
// was started. A nil replay allows everything.
type replay struct {
	mu        sync.Mutex
	calls     []saga.Call
	byKey     map[string]int
	unclaimed map[saga.Identity][]int // the calls without a key, in order
	claimed   []bool
	first     int           // the earliest call that is unclaimed
	progress  chan struct{} // closed by the next claim, if anyone waits for it

	known int // how many calls the saga has unless another process adds one; under the saga's lock
}

func newReplay(st *saga.State) *replay {
	if !st.Start.Mode.Has(saga.Replays) {
		return nil
	}
	r := &replay{known: st.CallCount()}
	if r.known == 0 {
		return r
	}
	r.calls, r.claimed = slices.Collect(st.Calls()), make([]bool, r.known)
	r.byKey, r.unclaimed = map[string]int{}, map[saga.Identity][]int{}
	for i, c := range r.calls {
		if c.Key != "" {
			r.byKey[c.Key] = i
		} else {
			r.unclaimed[c.Identity] = append(r.unclaimed[c.Identity], i)
		}
	}
	return r
}

// allow refuses a call once another process has opened one.
func (r *replay) allow(st *saga.State) error {
	if r != nil && st.CallCount() != r.known {
		return ErrOvertaken
	}
	return nil
}

// allowAbort keeps a run that has fallen behind from undoing the work of the
// one that is ahead, and a body that has diverged from undoing anything.
func (r *replay) allowAbort(st *saga.State) error {
	if r != nil && st.Completed {
		return ErrOvertaken
	}
	return cmp.Or(r.allow(st), r.missing())
}

// Recall finds the recorded call that a body makes again, under the tool's name or a
// former one, and sets q.Call. The answer has a verdict only if that call has ended.
// Otherwise CatchUp and Ask follow.
func (g *Gate) Recall(ctx context.Context, q *Question, formerly []string) (Answer, error) {
	if len(g.replay.calls) == 0 {
		return Answer{}, nil
	}
	r, err := g.request(ctx, q)
	if err != nil {
		return Answer{}, err
	}
	c, err := g.replay.claim(append([]string{q.Tool}, formerly...), r)
	q.Call = c.Seq
	if !c.Over() {
		return Answer{Seq: c.Seq, Step: c.Run.Step}, err
	}
	return g.withOutcome(ctx, g.answer(c.Run.Step.Verdict(), &c, false), c.Run.Outcome)
}

// claim returns the recorded call that a request repeats, or a zero one.
func (r *replay) claim(names []string, request *saga.Request) (saga.Call, error) {
	digests := request.Digests()
	r.mu.Lock()
	defer r.mu.Unlock()
	i, found := r.byKey[request.Key]
	if found {
		if c := r.calls[i]; !slices.Contains(digests, c.Digest) || !slices.Contains(names, c.Tool) {
			return saga.Call{}, fmt.Errorf("%w: key %q is call %d, of %q with another input or tool", ErrDiverged, c.Key, c.Seq, c.Tool)
		}
	} else if request.Key == "" {
		var earliest saga.Identity
		for _, name := range names {
			for _, digest := range digests {
				id := saga.Identity{Tool: name, Digest: digest}
				if next := r.unclaimed[id]; len(next) > 0 && (!found || next[0] < i) {
					i, found, earliest = next[0], true, id
				}
			}
		}
		if found {
			r.unclaimed[earliest] = r.unclaimed[earliest][1:]
		}
	}
	if !found {
		return saga.Call{}, nil
	}
	r.claimed[i] = true
	for r.first < len(r.calls) && r.claimed[r.first] {
		r.first++
	}
	if r.progress != nil {
		close(r.progress)
		r.progress = nil
	}
	return r.calls[i], nil
}

// missing names the earliest recorded call that the body has not made, if any.
func (r *replay) missing() error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.first == len(r.calls) {
		return nil
	}
	c := r.calls[r.first]
	return fmt.Errorf("%w: it has not called %q with the input of entry %d; is there a time or a random value in that input?", ErrDiverged, c.Tool, c.Seq)
}

// CatchUp waits until the body has made each recorded call before the one at seq, or
// all of them for 0. For 0 it also returns, with nil, once suspended is closed.
func (g *Gate) CatchUp(ctx context.Context, seq int64, suspended <-chan struct{}) error {
	r := g.replay
	for {
		r.mu.Lock()
		if r.first == len(r.calls) || seq != 0 && r.calls[r.first].Seq > seq {
			r.mu.Unlock()
			return nil
		}
		if r.progress == nil {
			r.progress = make(chan struct{})
		}
		progress := r.progress
		r.mu.Unlock()
		select {
		case <-progress:
		case <-suspended:
			if seq == 0 {
				return nil
			}
			// An approved call may still run, but only once the body has caught up.
			select {
			case <-progress:
			case <-time.After(catchUpTime / 20):
				return r.missing()
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(catchUpTime):
			return r.missing()
		}
	}
}
