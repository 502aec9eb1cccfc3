package ways

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// The tools. testdata/policy.yaml and the drivers declare the same of them.
const (
	charge  = "charge"  // has an undo
	wire    = "wire"    // has an undo, and needs approval within an hour
	mail    = "mail"    // has no undo
	reserve = "reserve" // is tried up to three times; it and its undo are idempotent
)

var tools = []string{charge, wire, mail, reserve}

// tries is how often an agent tries to reserve, or to run an undo.
const tries = 3

// An input is the input of every tool, and also its result. The card is a secret.
type input struct {
	Order string `json:"order,omitempty"`
	Card  string `json:"card,omitempty"`
}

// A fault is how one run of a tool or of an undo goes wrong.
type fault string

const (
	fail                 fault = "fail"
	disconnect           fault = "disconnect"
	timeout              fault = "timeout"
	cancel               fault = "cancel"
	afterEffect          fault = "effect, then "
	effectThenDisconnect       = afterEffect + disconnect
	effectThenTimeout          = afterEffect + timeout
	effectThenCancel           = afterEffect + cancel
)

func (f fault) hasEffect() bool { return f == "" || strings.HasPrefix(string(f), string(afterEffect)) }
func (f fault) kind() fault     { return fault(strings.TrimPrefix(string(f), string(afterEffect))) }

var (
	errDeclined     = errors.New("declined")
	errDisconnected = &url.Error{Op: "Post", URL: "https://shop.example", Err: io.EOF}

	// With these two the ledger tells a driver to stage the fault in its own way.
	errTimeout = errors.New("the tool must now stay silent")
	errCancel  = errors.New("the agent must now cancel the call")
)

func (f fault) err(in input) error {
	switch f.kind() {
	case "":
		return nil
	case fail:
		return fmt.Errorf("card %q: %w", in.Card, errDeclined)
	case disconnect:
		return errDisconnected
	case timeout:
		return errTimeout
	case cancel:
		return errCancel
	}
	panic("there is no fault " + f)
}

// A place says which call the journal had under way when a tool or an undo ran.
type place struct {
	saga string
	call int64
	seq  int64 // of the saga's last entry
}

// A run is one time that a tool or an undo reached the ledger.
type run struct {
	place
	tool, order string
	undo        bool
	// worked is also true of an idempotent run that found its work done.
	worked bool
	// effect says that it changed something, and stands that no undo has taken that back.
	effect, stands bool
	key            string
}

func (r run) String() string {
	if r.undo {
		return "undo " + r.tool + " " + r.order
	}
	return r.tool + " " + r.order
}

// A ledger is the truth about effects. It takes from the journal only the place of each run.
type ledger struct {
	locate func(tool string, undo bool) (place, error)
	// timeOut moves the clock past the deadline of the call under way.
	timeOut func()

	mu                 sync.Mutex
	runs               []run
	faults, undoFaults []fault
	wrongs             []error
}

// plan sets the faults of the next runs.
func (l *ledger) plan(faults, undoFaults []fault) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.faults, l.undoFaults = faults, undoFaults
}

func (l *ledger) begin(tool string, in input, undo bool, faults *[]fault) (run, fault) {
	var f fault
	if len(*faults) > 0 {
		f, *faults = (*faults)[0], (*faults)[1:]
	}
	at, err := l.locate(tool, undo)
	if err != nil {
		l.wrongs = append(l.wrongs, err)
	}
	if f.kind() == timeout {
		l.timeOut()
	}
	return run{place: at, tool: tool, order: in.Order, undo: undo, worked: f.hasEffect()}, f
}

// do runs a tool. Only reserve heeds the idempotency key.
func (l *ledger) do(tool string, in input, key string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	r, f := l.begin(tool, in, false, &l.faults)
	repeat := tool == reserve && slices.ContainsFunc(l.runs, func(other run) bool { return other.stands && other.key == key })
	r.key, r.effect = key, r.worked && !repeat
	r.stands = r.effect
	l.runs = append(l.runs, r)
	return f.err(in)
}

// undo takes back the newest effect of a tool for an order.
func (l *ledger) undo(tool string, in input) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	r, f := l.begin(tool, in, true, &l.undoFaults)
	for i, other := range slices.Backward(l.runs) {
		if r.worked && other.stands && other.tool == tool && other.order == in.Order {
			l.runs[i].stands, r.effect = false, true
			break
		}
	}
	if r.worked && !r.effect && tool != reserve {
		l.wrongs = append(l.wrongs, fmt.Errorf("%s ran with nothing to take back", r))
	}
	l.runs = append(l.runs, r)
	return f.err(in)
}

// read returns the runs so far, and an error if any of them should never have come.
func (l *ledger) read() ([]run, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.runs), errors.Join(l.wrongs...)
}
