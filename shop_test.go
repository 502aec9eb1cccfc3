package sagalog_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

var (
	must    = testenv.Must
	errBoom = errors.New("boom")
	ops     = sagalog.Decision{By: "ops", Reason: "looks right"}
)

// A shop is the world that the tools act on, and a journal whose clock a test can move.
type shop struct {
	*testing.T
	db      *storetest.DB
	journal *sagalog.Journal
	ahead   atomic.Int64

	mu      sync.Mutex
	effects []string
}

// eachShop runs test on each store, with the rights of an application.
func eachShop(t *testing.T, test func(s *shop)) {
	t.Helper()
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		s := &shop{T: t, db: db}
		s.journal = s.process()
		test(s)
	})
}

// process opens another journal on the database.
func (s *shop) process(options ...sagalog.Option) *sagalog.Journal {
	return s.db.AsApplication(s).Journal(s, append(options, sagalog.WithClock(s.now))...)
}

func (s *shop) now() time.Time       { return time.Now().Add(time.Duration(s.ahead.Load())) }
func (s *shop) pass(d time.Duration) { s.ahead.Add(int64(d)) }

func (s *shop) did(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.effects = append(s.effects, fmt.Sprintf(format, args...))
}

func (s *shop) ledger() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.effects)
}

func (s *shop) wantEffects(want ...string) {
	s.Helper()
	if got := s.ledger(); !slices.Equal(got, want) {
		s.Fatalf("effects:\n got %q\nwant %q", got, want)
	}
}

// plain returns a tool without an undo, whose result is its name and its input.
func (s *shop) plain(name string) *sagalog.Tool[int, string] {
	return sagalog.NewTool(name, func(_ context.Context, n int) (string, error) {
		s.did("%s %d", name, n)
		return fmt.Sprintf("%s-%d", name, n), nil
	})
}

func (s *shop) undo(ctx context.Context, _ int, receipt string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	s.did("undo %s", receipt)
	return nil
}

func (s *shop) tool(name string) *sagalog.Tool[int, string] { return s.plain(name).Undo(s.undo) }

// calls returns a body that calls each tool in turn, with 1, 2, 3, and then returns last.
func calls(last error, tools ...*sagalog.Tool[int, string]) func(context.Context) error {
	return func(ctx context.Context) error {
		for i, tool := range tools {
			if _, err := tool.Call(ctx, i+1); err != nil {
				return err
			}
		}
		return last
	}
}

func (s *shop) run(body func(context.Context) error, options ...sagalog.RunOption) error {
	return s.journal.Run(s.Context(), "s", body, options...)
}

func (s *shop) begin() (context.Context, *sagalog.Saga) {
	s.Helper()
	ctx, saga, err := s.journal.Begin(s.Context(), "s")
	must(s, err)
	return ctx, saga
}

func (s *shop) entries() []sagalog.Entry {
	s.Helper()
	return storetest.Collect(s, s.journal.Entries(s.Context(), "s"))
}

func (s *shop) wantPhases(want string) {
	s.Helper()
	var got []string
	for _, e := range s.entries() {
		got = append(got, e.Phase)
	}
	if got := strings.Join(got, " "); got != want {
		s.Fatalf("phases:\n got %s\nwant %s", got, want)
	}
}

// wantStatus also holds the index against the entries.
func (s *shop) wantStatus(want sagalog.Status) {
	s.Helper()
	got, err := s.journal.Status(s.Context(), "s")
	must(s, err)
	listed := storetest.Collect(s, s.journal.Sagas(s.Context(), sagalog.Filter{Statuses: []sagalog.Status{want}}))
	if got != want || !slices.ContainsFunc(listed, func(l sagalog.Summary) bool { return l.SagaID == "s" }) {
		s.Fatalf("the status is %q, want %q, under which are listed %+v", got, want, listed)
	}
}

func (s *shop) wantIs(err error, targets ...error) {
	s.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			s.Fatalf("got error %v, want %v", err, target)
		}
	}
}

// aborted returns the report of a saga that must have been aborted.
func (s *shop) aborted(err error) sagalog.UndoReport {
	s.Helper()
	aborted, ok := errors.AsType[*sagalog.AbortError](err)
	if !ok || errors.Is(err, sagalog.ErrSuspended) {
		s.Fatalf("got error %v, want an AbortError", err)
	}
	return aborted.Report
}

func (s *shop) wantLeft(r sagalog.UndoReport, want ...string) {
	s.Helper()
	var got []string
	for _, l := range r.Left {
		got = append(got, l.ToolName+": "+l.Why)
	}
	if !slices.Equal(got, want) {
		s.Fatalf("left behind: %+v, want %q", r.Left, want)
	}
}

func (s *shop) approvals() []sagalog.Approval {
	s.Helper()
	return storetest.Collect(s, s.journal.Approvals(s.Context()))
}

// pending returns the seq of the one call that waits.
func (s *shop) pending() int64 {
	s.Helper()
	all := s.approvals()
	if len(all) != 1 {
		s.Fatalf("approvals: %+v, want one", all)
	}
	return all[0].Seq
}

func (s *shop) approve() {
	s.Helper()
	must(s, s.journal.Approve(s.Context(), "s", s.pending(), ops))
}

// eventually waits for what another goroutine is sure to do.
func (s *shop) eventually(what string, reached func() bool) {
	s.Helper()
	for end := time.Now().Add(2 * time.Minute); !reached(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			s.Fatalf("gave up waiting for %s", what)
		}
	}
}

// background runs fn, and returns a function that waits for its error.
func background(fn func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- fn() }()
	return sync.OnceValue(func() error { return <-done })
}
