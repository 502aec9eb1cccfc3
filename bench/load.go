package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/sagalog/sagalog"
)

// The workload: five steps a saga, each with an input and a result of 255 bytes.
const (
	stepsPerSaga   = 5
	entriesPerSaga = 2 * stepsPerSaga
	dataBytes      = 255
)

// A message is dataBytes long as JSON.
type message struct {
	Step int    `json:"step"`
	Text string `json:"text"`
}

var (
	text = strings.Repeat("x", dataBytes-len(`{"step":0,"text":""}`))
	data = []byte(`{"step":0,"text":"` + text + `"}`)
)

// record returns entry i of a saga: a step is an intent and then an outcome.
func record(sagaID string, i int) sagalog.Record {
	if i%2 == 0 {
		return sagalog.Record{SagaID: sagaID, ToolName: "charge", Phase: "INTENT", Input: data}
	}
	return sagalog.Record{SagaID: sagaID, ToolName: "charge", Phase: "EXECUTED", Payload: data}
}

// newID returns ids that grow with time, which every side's index likes best.
func newID() string { return uuid.Must(uuid.NewV7()).String() }

// A system is sagalog or a peer, open on one database.
type system interface {
	// saga returns once each step of a new saga has gone to disk, one after the other.
	saga(ctx context.Context, id string) error
	// check returns an error unless the database holds exactly that many sagas, in full.
	check(ctx context.Context, sagas int64) error
	Close() error
}

// An opener opens a system. One that makes calls times them with the stopwatch.
type opener func(context.Context, place, *stopwatch) (system, error)

// A sample is what one run measured.
type sample struct {
	rate        float64 // steps a second, or megabytes hashed a second
	median, p99 time.Duration
	peakMiB     float64
}

// A stopwatch collects how long calls take. A nil one costs nothing.
type stopwatch struct {
	mu   sync.Mutex
	laps []time.Duration
}

func (w *stopwatch) time(call func() error) error {
	if w == nil {
		return call()
	}
	start := time.Now()
	err := call()
	lap := time.Since(start)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.laps = append(w.laps, lap)
	return err
}

// take returns the quantiles of the calls since it was last asked.
func (w *stopwatch) take() (median, p99 time.Duration) {
	if w == nil {
		return 0, 0
	}
	laps := w.laps
	w.laps = nil
	slices.Sort(laps)
	return laps[len(laps)/2], laps[len(laps)*99/100]
}

// fresh returns a side that gets an empty database for each run, and checks it afterwards.
func (l *lab) fresh(c benchCase, settings string, open opener) side {
	return side{settings, func(ctx context.Context) (_ sample, err error) {
		p, err := l.newPlace(c.Store)
		if err != nil {
			return sample{}, err
		}
		defer func() { err = errors.Join(err, p.remove()) }()
		var watch *stopwatch
		if c.Work == "latency" {
			watch = &stopwatch{}
		}
		s, err := open(ctx, p, watch)
		if err != nil {
			return sample{}, err
		}
		defer func() { err = errors.Join(err, s.Close()) }()
		got, sagas, err := l.measure(ctx, s, c.Sagas, watch)
		if err != nil {
			return got, err
		}
		return got, s.check(ctx, sagas)
	}}
}

// measure warms s up and then times it. It also returns how many sagas ran in all.
func (l *lab) measure(ctx context.Context, s system, atOnce int, watch *stopwatch) (got sample, sagas int64, err error) {
	if err := l.flush(); err != nil {
		return got, 0, err
	}
	sagas, err = drive(ctx, s, atOnce, l.window/4)
	if err != nil {
		return got, 0, err
	}
	watch.take()
	err = l.profiled(func() error {
		start := time.Now()
		n, err := drive(ctx, s, atOnce, l.window)
		got.rate, sagas = float64(n*stepsPerSaga)/time.Since(start).Seconds(), sagas+n
		return err
	})
	if err == nil {
		got.median, got.p99 = watch.take()
	}
	return got, sagas, err
}

// drive begins sagas for d, and returns their number once all have ended.
func drive(ctx context.Context, s system, atOnce int, d time.Duration) (int64, error) {
	var sagas atomic.Int64
	var g errgroup.Group
	end := time.Now().Add(d)
	for range atOnce {
		g.Go(func() error {
			for {
				if err := s.saga(ctx, newID()); err != nil {
					return err
				}
				sagas.Add(1)
				if ctx.Err() != nil || !time.Now().Before(end) {
					return ctx.Err()
				}
			}
		})
	}
	err := g.Wait()
	return sagas.Load(), err
}
