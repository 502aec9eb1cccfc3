package server

import (
	"bytes"
	"context"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/limit"
	"github.com/sagalog/sagalog/server/internal/web"
)

const (
	defaultBudget = 400 << 20
	// budgetWait is how long a request waits for each of its two parts of the budget.
	budgetWait = 20 * time.Second

	// Decoding, redacting, hashing and storing a body copies each byte about costPerByte
	// times. A value that becomes part of a map takes up to costPerValue bytes more.
	costPerByte  = 6
	costPerValue = 200
)

// A budget is the memory that a server has for bodies and for working on them.
//
// A request first takes room for its body, and once that has arrived, room for the work.
// The two have separate shares, so that bodies cannot fill the budget and then wait for one
// another, and a slow sender holds no room for work. Small requests have shares of their
// own, and never queue behind large ones.
type budget struct {
	smallBodies, largeBodies *limit.Share
	smallWork, largeWork     *limit.Share
	smallCost                int64 // the most that a request takes of smallWork

	engine *engine.Engine
	wait   time.Duration

	garbage     atomic.Int64 // what large requests have given back since the last collection
	mostGarbage int64
}

func newBudget(size int64, e *engine.Engine) *budget {
	percent := func(n int64) int64 { return size * n / 100 }
	return &budget{
		smallBodies: limit.NewShare(percent(8)), largeBodies: limit.NewShare(percent(32)),
		smallWork: limit.NewShare(percent(10)), largeWork: limit.NewShare(percent(50)),
		smallCost: percent(2), engine: e, wait: budgetWait, mostGarbage: percent(25),
	}
}

// workCost estimates what a body costs beyond its own bytes. It counts the punctuation
// within strings too, since a policy or the redactor may decode those as JSON.
func workCost(body []byte) int64 {
	values := 0
	for _, c := range []byte("[{,:") {
		values += bytes.Count(body, []byte{c})
	}
	return costPerByte*int64(len(body)) + costPerValue*int64(values)
}

var errBusy = web.Problemf(http.StatusServiceUnavailable, "busy", "the server has no memory free for this body; nothing was recorded, so send it again")

// take waits for n bytes of a share. The wait counts among those of the request's agent.
func (b *budget) take(r *web.Request, share *limit.Share, n int64) (release func(), _ error) {
	if release, ok := share.TryTake(n); ok {
		return release, nil
	}
	leave, err := b.engine.EnterWait(r.Holder.Name)
	if err != nil {
		return nil, err
	}
	defer leave()
	ctx, cancel := context.WithTimeout(r.Context(), b.wait)
	defer cancel()
	release, ok := share.Take(ctx, n)
	if !ok {
		return nil, errBusy
	}
	return release, nil
}

// collect runs the garbage collector once large requests have left enough behind. Otherwise the
// heap would grow to twice the budget before it ran.
func (b *budget) collect(garbage int64) {
	if b.garbage.Add(garbage) >= b.mostGarbage {
		b.garbage.Store(0)
		runtime.GC()
	}
}
