package anchor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sagalog/sagalog/anchor/internal/tree"
	"github.com/sagalog/sagalog/chain"
)

const (
	// grace is how long the first seal waits for the other anchors once one has
	// answered. A slow one may be the only one to know of a rollback.
	grace = 2 * time.Second
	// recentLeaves are read in full before a first seal. Older ones are checked
	// as they are needed, so that a seal costs no more as the tree grows.
	recentLeaves = 1024
)

// A relay carries checkpoints to the anchors, each at its own pace.
type relay struct {
	*Sealer
	outlets []*outlet
	busy    sync.WaitGroup
	trusted bool   // an anchor has agreed with the stored tree
	notify  func() // if set, is called when an outlet has failed or published
}

// An outlet is what a relay knows of one anchor.
type outlet struct {
	Anchor
	working atomic.Bool
	asked   time.Time // when it last said what it has; zero after a failure

	mu   sync.Mutex
	size int64 // of its newest checkpoint
	err  error
}

func (s *Sealer) newRelay() *relay {
	r := &relay{Sealer: s}
	for _, a := range s.anchors {
		r.outlets = append(r.outlets, &outlet{Anchor: a})
	}
	return r
}

// round runs work and then publishes the sealer's last checkpoint. It does not
// wait for the publishing, and passes over an anchor that is still busy. Until
// an anchor has agreed with the stored tree, it does not run work.
func (r *relay) round(ctx context.Context, work func() error) error {
	if len(r.outlets) == 0 {
		return errors.New("a sealer needs at least one anchor")
	}
	var c tree.Checkpoint
	answers, ready, started := make(chan error, len(r.outlets)), make(chan struct{}), 0
	defer close(ready)
	for _, o := range r.outlets {
		if !o.working.CompareAndSwap(false, true) {
			continue
		}
		started++
		r.busy.Go(func() {
			defer o.working.Store(false)
			size, err := r.ask(ctx, o)
			answers <- err
			if <-ready; err == nil && c.Size > size {
				if err = r.publish(ctx, o, c, size); err == nil {
					size = c.Size
				}
			}
			r.record(o, size, err)
		})
	}
	if !r.trusted {
		if !agree(answers, started) {
			return nil // the outlets say why
		}
		if err := r.checkRecent(ctx); err != nil {
			return err
		}
		r.trusted = true
	}
	err := work()
	if asFinding(err) == nil {
		c = r.lastKnown()
	}
	return err
}

// agree reports whether one of n anchors agrees with the stored tree, and none
// contradicts it in time.
func agree(answers <-chan error, n int) bool {
	var timeout <-chan time.Time
	for range n {
		select {
		case <-timeout:
			return true
		case err := <-answers:
			if asFinding(err) != nil {
				return false
			} else if err == nil && timeout == nil {
				timeout = time.After(grace)
			}
		}
	}
	return timeout != nil
}

func (s *Sealer) checkRecent(ctx context.Context) error {
	at, err := s.locate(ctx)
	if err == nil {
		_, err = s.tree.Range(ctx, at.checkpoint, max(0, at.checkpoint.Size-recentLeaves), at.checkpoint.Size)
	}
	return err
}

// ask returns the size of the anchor's newest checkpoint, once the stored tree
// is found to extend it. An answer is good for a minute.
func (r *relay) ask(ctx context.Context, o *outlet) (int64, error) {
	if !o.asked.IsZero() && time.Since(o.asked) < time.Minute {
		return o.size, nil
	}
	newest, err := patiently(ctx, func(ctx context.Context) (tree.Checkpoint, error) { return o.Newest(ctx, r.tree) })
	if err != nil {
		return 0, inAnchor(o, err)
	}
	if newest.Size > 0 {
		c, _, err := r.tree.Tip(ctx)
		if err == nil {
			_, err = r.tree.Extends(ctx, c, newest, holder(o))
		}
		if err != nil {
			return 0, err
		}
		r.remember(newest)
	}
	o.asked = time.Now()
	return newest.Size, nil
}

func (r *relay) publish(ctx context.Context, o *outlet, c tree.Checkpoint, held int64) error {
	_, err := patiently(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, o.Publish(ctx, r.tree, c, held) })
	return inAnchor(o, err)
}

// patiently gives up on a request to an anchor, even one that cannot be
// cancelled, such as a read from a network mount that has gone away.
func patiently[T any](ctx context.Context, request func(context.Context) (T, error)) (zero T, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, tree.RequestTimeout, fmt.Errorf("no answer in %s", tree.RequestTimeout))
	defer cancel()
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = request(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return zero, context.Cause(ctx)
	}
}

func (r *relay) record(o *outlet, size int64, err error) {
	if err != nil {
		o.asked = time.Time{}
	}
	o.mu.Lock()
	changed := err != nil || o.err != nil || o.size != size
	o.size, o.err = size, err
	o.mu.Unlock()
	if changed && r.notify != nil {
		r.notify()
	}
}

// complete adds the anchors that are known to have the seal's checkpoint, or a later one.
func (r *relay) complete(seal Seal) Seal {
	seal.Published, seal.Findings = []string{}, append([]chain.Finding{}, seal.Findings...)
	for _, o := range r.outlets {
		o.mu.Lock()
		if seal.Size > 0 && o.size >= seal.Size {
			seal.Published = append(seal.Published, o.String())
		}
		o.mu.Unlock()
	}
	return seal
}

// failures joins the last error of each anchor. Where the database is to blame,
// they all have the same one.
func (r *relay) failures() error {
	var all []error
	seen := map[string]bool{}
	for _, o := range r.outlets {
		o.mu.Lock()
		if o.err != nil && !seen[o.err.Error()] {
			all, seen[o.err.Error()] = append(all, o.err), true
		}
		o.mu.Unlock()
	}
	return errors.Join(all...)
}
