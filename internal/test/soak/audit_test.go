package soak

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

// An operator has the site to itself, once every other process is dead.
type operator struct {
	*actor
	*reading
	workflow *sagalog.Workflow[string]
	ahead    atomic.Int64 // its clock runs ahead, so that it need not wait for leases and deadlines
}

func newOperator(t *testing.T, s site) *operator {
	o := &operator{reading: newReading(t, s.ledgerPath())}
	var err error
	o.actor, err = s.join(t.Context(), "operator", sagalog.WithClock(o.now))
	testenv.Must(t, err)
	o.workflow = o.orders()
	t.Cleanup(func() { testenv.Must(t, o.journal.Close()); testenv.Must(t, o.file.Close()) })
	return o
}

func (o *operator) now() time.Time { return time.Now().Add(time.Duration(o.ahead.Load())) }

// finishOrders does what a person and a worker would, and returns how many doubts it took.
func (o *operator) finishOrders() (resolved int) {
	unfinished := sagalog.Filter{Statuses: []sagalog.Status{sagalog.Running, sagalog.Waiting, sagalog.InDoubt, sagalog.Stalled, sagalog.Undoing}}
	for range 3 {
		// The worker gets every chance to repeat a call before the doubt is lifted.
		for range 3 {
			o.ahead.Add(int64(time.Minute))
			o.approve(o.t.Context())
			o.failed(o.journal.WorkOnce(o.t.Context()))
		}
		for _, s := range storetest.Collect(o.t, o.journal.Sagas(o.t.Context(), unfinished)) {
			resolved += o.resolve(s.SagaID)
		}
	}
	return resolved
}

// resolve looks in the ledger for what became of each call or undo that is in doubt.
func (o *operator) resolve(order string) (resolved int) {
	ctx := o.t.Context()
	for i, call := range storetest.Collect(o.t, o.journal.Calls(ctx, order)) {
		number, kind := int64(i+1), effect
		if call.UndoStep != "" {
			kind = undone
		}
		if call.Doubt != 0 && number != reserve {
			happened := slices.ContainsFunc(o.read(), func(e event) bool { return e.Kind == kind && e.Saga == order && e.Seq == number })
			testenv.Must(o.t, o.journal.Resolve(ctx, order, call.Doubt, sagalog.Resolution{By: o.by, Happened: happened, DidNot: !happened}))
			resolved++
		}
	}
	return resolved
}

// audit seals and verifies once more, and returns each broken promise.
func (o *operator) audit() (broken []string) {
	report := func(format string, args ...any) { broken = append(broken, fmt.Sprintf(format, args...)) }
	seal, err := anchor.NewSealer(o.store, o.key, o.anchor).Seal(o.t.Context())
	o.failed(err)
	o.raise(seal.Findings)
	if r := o.verify(o.t.Context()); !r.Valid || r.UnanchoredCount > 0 {
		report("the last check did not pass, or found %d entries unanchored", r.UnanchoredCount)
	}
	for _, e := range o.read() {
		if e.Kind == alarm {
			report("false alarm from %s: %s", e.By, e.Text)
		}
	}
	o.auditAppends(report)
	o.auditOrders(report)
	return broken
}

func (o *operator) auditAppends(report func(string, ...any)) {
	type place struct {
		saga string
		seq  int64
	}
	hashes, parts := map[place]string{}, map[string][]string{}
	for e, err := range o.journal.All(o.t.Context()) {
		testenv.Must(o.t, err)
		if request, part, _ := strings.Cut(string(e.Input), " "); e.Phase == "NOTE" {
			hashes[place{e.SagaID, e.Seq}], parts[request] = e.Hash, append(parts[request], part)
		}
	}
	for request, stored := range parts {
		slices.Sort(stored)
		if got := strings.Join(stored, ","); got != "0 1" && got != "0 2,1 2" && got != "0 3,1 3,2 3" {
			report("request %s is stored in part or twice: %s", request, got)
		}
	}
	for _, e := range o.events {
		if e.Kind == acknowledged && hashes[place{e.Saga, e.Seq}] != e.Hash {
			report("entry %d of %s was acknowledged to %s, and is lost", e.Seq, e.Saga, e.By)
		} else if e.Kind == refused && parts[e.Text] != nil {
			report("request %s was refused to %s, and is stored", e.Text, e.By)
		}
	}
}

// auditOrders compares what each order did with the one course that it may take.
func (o *operator) auditOrders(report func(string, ...any)) {
	courses, stored := map[string]string{}, map[string]sagalog.Summary{}
	for _, s := range storetest.Collect(o.t, o.journal.Sagas(o.t.Context(), sagalog.Filter{Contains: "order/"})) {
		courses[s.SagaID], stored[s.SagaID] = "", s
	}
	approved, keys := map[string]bool{}, map[event]bool{}
	for _, e := range o.events {
		switch e.By = ""; e.Kind {
		case begun:
			courses[e.Saga] += ""
		case approving:
			approved[e.Saga] = true
		case effect, undone:
			if e.Seq == wire && gated(e.Saga) && !approved[e.Saga] {
				report("%s ran a call before its approval", e.Saga)
			}
			if e.Seq != reserve || !keys[e] {
				courses[e.Saga] += fmt.Sprintf("%s %d, ", e.Kind, e.Seq)
			}
			keys[e] = true
		}
	}
	for order, course := range courses {
		want, status := "effect 1, effect 2, effect 3, ", sagalog.Completed
		if fails(order) {
			want, status = want+"undone 3, undone 2, undone 1, ", sagalog.Undone
		}
		s := stored[order]
		// An undo that is in doubt does not hold up the older ones.
		if i := strings.Index(course, undone); i >= 0 && s.Updated.Sub(s.Began) > toolTimeout {
			undos := strings.SplitAfter(course[i:], ", ")
			slices.Sort(undos)
			slices.Reverse(undos)
			course = course[:i] + strings.Join(undos, "")
		}
		if course != want || s.Status != status {
			report("%s took the course %q and is %q; want %q and %q", order, course, s.Status, want, status)
		}
	}
}

// Each sabotage stands for a bug that the soak must not miss.
func TestTheAuditNoticesEachBrokenPromise(t *testing.T) {
	t.Parallel()
	find := func(o *operator, kind string, seq int64) event {
		events := o.read()
		return events[slices.IndexFunc(events, func(e event) bool { return e.Kind == kind && e.Seq == seq })]
	}
	const notes = " WHERE phase = 'NOTE'"
	for name, c := range map[string]struct {
		sabotage func(*operator, *storetest.DB)
		want     string
	}{
		"nothing": {func(*operator, *storetest.DB) {}, ""},
		"a lost entry": {func(o *operator, db *storetest.DB) {
			db.Tamper(o.t, "DELETE FROM sagalog_entries"+notes)
		}, "and is lost"},
		"an append stored twice": {func(o *operator, db *storetest.DB) {
			_, err := o.journal.Append(o.t.Context(), sagalog.Record{SagaID: "s", Phase: "NOTE", Input: []byte(db.Query(o.t, "SELECT input FROM sagalog_entries"+notes)[0])})
			testenv.Must(o.t, err)
		}, "in part or twice"},
		"a refused append that is stored": {func(o *operator, db *storetest.DB) {
			o.note(event{Kind: refused, Text: strings.Fields(db.Query(o.t, "SELECT input FROM sagalog_entries"+notes)[0])[0]})
		}, "and is stored"},
		"a repeated effect": {func(o *operator, _ *storetest.DB) { o.note(find(o, effect, charge)) }, `undone 1, effect 1, "`},
		"a repeated undo":   {func(o *operator, _ *storetest.DB) { o.note(find(o, undone, charge)) }, `undone 1, undone 1, "`},
		"a retry under a new key": {func(o *operator, _ *storetest.DB) {
			e := find(o, effect, reserve)
			e.Hash = "another"
			o.note(e)
		}, `undone 1, effect 2, "`},
		"an undo out of turn": {func(o *operator, _ *storetest.DB) {
			order := "order/2"
			for !fails(order) || gated(order) {
				order += "2"
			}
			if err := o.workflow.Run(o.t.Context(), o.journal, order, order); !errors.Is(err, errCancelled) {
				o.t.Fatal(err)
			}
			events := o.read()
			slices.Reverse(events[len(events)-2:])
		}, `undone 3, undone 1, undone 2, "`},
		"a lost workflow": {func(o *operator, _ *storetest.DB) { o.note(event{Kind: begun, Saga: "order/0"}) }, `order/0 took the course "" and is ""`},
		"a call without approval": {func(o *operator, _ *storetest.DB) {
			events := o.read()
			events[slices.IndexFunc(events, func(e event) bool { return e.Kind == approving })] = event{}
		}, "before its approval"},
		"an alarm that passes": {func(o *operator, db *storetest.DB) {
			o.audit()
			db.Tamper(o.t, "UPDATE sagalog_entries SET tool_name = 'x'"+notes)
			o.verify(o.t.Context())
			db.Tamper(o.t, "UPDATE sagalog_entries SET tool_name = ''"+notes)
		}, "false alarm from operator"},
	} {
		t.Run(name, func(t *testing.T) {
			db := storetest.New(t, "sqlite")
			s := newSite(t, db.Location, t.TempDir())
			order := "order/1"
			for !fails(order) || !gated(order) {
				order += "1"
			}
			o := newOperator(t, s)
			o.appendSome(t.Context())
			testenv.Must(t, o.workflow.Start(t.Context(), o.journal, order, order))
			o.finishOrders()
			c.sabotage(o, db)
			if got := strings.Join(o.audit(), "\n"); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
				t.Errorf("the audit says %q, want %q", got, c.want)
			}
		})
	}
}
