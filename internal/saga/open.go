package saga

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/sagalog/sagalog/chain"
)

// The errors of decisions. After each of them, nothing is recorded.
var (
	ErrEnded      = errors.New("the saga has ended")
	ErrUnfinished = errors.New("the saga has calls that have not ended")
	ErrWaiting    = errors.New("waiting for approval")
	ErrKeyReused  = errors.New("the key belongs to a call with another tool or input")
	ErrNoCall     = errors.New("no such call")
	ErrDecided    = errors.New("already decided")
	ErrBadRequest = errors.New("cannot be recorded")
)

// A Request asks to make a call.
type Request struct {
	// Call, if set, is the call to go on with. Otherwise the call is found by Key,
	// or in a loop by a request for approval or a doubt that it repeats, or is new.
	Call int64
	Key  string

	Tool, Server string
	Input        []byte   // as it is to be recorded; it must not change afterwards
	HMAC         string   // of the true input, if Input is redacted
	Redacted     []string // the secrets that are hidden in Input or Before
	Policy       string   // the digest of the policy that judged it

	Effect     Effect
	Note       string // why a call is Permanent
	Before     []byte // JSON that its undo will need; if it does not fit, the call is Permanent
	Idempotent bool
	Timeout    time.Duration // 0 for DefaultTimeout

	Approval time.Duration // if not 0, it needs approval, and a person has this long
	Refusal  string        // if set, it must not run, and this is why

	Peek Peek
}

// A Peek is for a caller that has something to read or to check first. It gets the
// verdict Clear, for which nothing is recorded, and then asks again.
type Peek int

// Where a request stops with Clear.
const (
	NoPeek      Peek = iota
	PeekRun          // in the place of Go
	PeekRequest      // in the place of Go, or of a new request for approval
)

// A Verdict tells a caller what to do.
type Verdict string

// Only Go allows the tool to run.
const (
	Go         Verdict = "go"       // the intent is recorded: run the tool, then report the outcome
	Clear      Verdict = "clear"    // see Peek
	Wait       Verdict = "wait"     // for approval
	Busy       Verdict = "busy"     // an attempt is under way, within its deadline
	InDoubt    Verdict = "in doubt" // a person must resolve it
	WasDone    Verdict = "done"
	WasFailed  Verdict = "failed"
	WasRefused Verdict = "refused" // by a check, a policy, a person or the clock
)

// Verdict returns the verdict on a call or an undo that has stopped at this step.
func (s Step) Verdict() Verdict {
	switch s {
	case Done:
		return WasDone
	case Failed:
		return WasFailed
	case Doubt:
		return InDoubt
	}
	return WasRefused
}

// An Attempt names one run of a call or of its undo.
type Attempt struct {
	Call   int64
	Number int
	Undo   bool
}

// Open decides on a request. It returns the seq of the call, which is 0 for a
// new call that is Clear, and the entries that must be stored before the
// verdict holds.
func (s *State) Open(now time.Time, r *Request) (Verdict, int64, []chain.Entry, error) {
	c, err := s.match(now, r)
	if err != nil {
		return "", 0, nil, err
	}
	if c == nil {
		verdict, entries, err := s.openNew(now, r)
		if verdict == Clear {
			return verdict, 0, nil, nil
		}
		return verdict, s.Seq + 1, entries, err
	}
	verdict, entries, err := s.goOn(now, r, c)
	return verdict, c.Seq, entries, err
}

// match returns the recorded call that r means, or nil if it is a new one.
func (s *State) match(now time.Time, r *Request) (*Call, error) {
	if r.Call == 0 && r.Key == "" && s.Start.Mode.Has(Replays) {
		return nil, nil
	}
	id := Identity{r.Server, r.Tool, Digest(r.Input, r.HMAC)}
	if r.Call != 0 {
		c := s.find(r.Call)
		if c == nil || c.Digest != id.Digest {
			return nil, fmt.Errorf("%w: none with this input was opened at %d", ErrNoCall, r.Call)
		}
		return c, nil
	}
	n, _ := s.nameOf(r.Key, id)
	switch c := s.named[n]; {
	case c == nil:
		return nil, nil
	case r.Key != "" && c.Identity != id:
		return nil, fmt.Errorf("%w: %q is call %d", ErrKeyReused, r.Key, c.Seq)
	case r.Key != "", c.Run.Step == Waiting, c.Run.Step == Approved, c.Run.Step == Rejected:
		return c, nil
	case s.Start.Mode.Has(Retries) && c.unsettled() && c.Run.InDoubt(now):
		return c, nil // an agent that tries again must not charge twice
	}
	return nil, nil
}

func (s *State) endedError() error {
	if s.Aborted {
		return fmt.Errorf("%w: it was aborted", ErrEnded)
	}
	return fmt.Errorf("%w: it was completed", ErrEnded)
}

func (s *State) openNew(now time.Time, r *Request) (Verdict, []chain.Entry, error) {
	p := Payload{Key: r.Key, Server: r.Server, Policy: r.Policy, HMAC: r.HMAC, Redacted: r.Redacted}
	var (
		verdict Verdict
		e       chain.Entry
	)
	switch {
	case s.Ended():
		return "", nil, s.endedError()
	case len(r.Key) > chain.MaxName || len(r.Server) > chain.MaxName || !utf8.ValidString(r.Key+" "+r.Server):
		return "", nil, fmt.Errorf("%w: a key or a server's label is UTF-8 text of at most %d bytes", ErrBadRequest, chain.MaxName)
	case r.Refusal != "":
		p.Error = r.Refusal
		verdict, e = WasRefused, entry(r.Tool, PhaseRefused, p)
	case r.Peek == PeekRequest, r.Peek == PeekRun && r.Approval == 0:
		return Clear, nil, nil
	case r.Approval != 0 && !utf8.Valid(r.Input):
		return "", nil, fmt.Errorf("%w: the input is not UTF-8, so an approver could not be shown it", ErrBadRequest)
	case r.Approval != 0:
		p.Effect, p.Note, p.Expires = r.Effect, r.Note, later(now, r.Approval)
		verdict, e = Wait, entry(r.Tool, PhaseAwaiting, p)
	default:
		verdict, e = Go, intent(now, r, r.Tool, p)
	}
	e.Input = r.Input
	return verdict, []chain.Entry{e}, nil
}

func intent(now time.Time, r *Request, tool string, p Payload) chain.Entry {
	p.Effect, p.Note, p.Idempotent, p.Redacted = r.Effect, r.Note, r.Idempotent, r.Redacted
	p.Deadline = later(now, cmp.Or(r.Timeout, DefaultTimeout))
	e := entry(tool, PhaseIntent, p)
	if r.Before != nil && (!isValue(r.Before) || !attach(&e, "before", r.Before)) {
		p.Effect, p.Note = Permanent, "what was read before the call is too large to record"
		e = entry(tool, PhaseIntent, p)
	}
	return e
}

func (s *State) goOn(now time.Time, r *Request, c *Call) (Verdict, []chain.Entry, error) {
	refuse := func(why string) (Verdict, []chain.Entry, error) {
		return WasRefused, []chain.Entry{entry(c.Tool, PhaseRefused, Payload{Call: c.Seq, Error: why})}, nil
	}
	step := c.Run.Step
	unapproved := r.Approval != 0 && c.Expires.IsZero()
	switch {
	case c.Over() && (step != Done || !c.UndoAsked):
		return step.Verdict(), nil, nil
	case s.Ended():
		return "", nil, s.endedError()
	case step == Done:
		return "", nil, fmt.Errorf("%w: call %d was undone, and its key cannot be used again", ErrKeyReused, c.Seq)
	case c.overdueApproval(now):
		return WasRefused, []chain.Entry{expiry(c)}, nil
	case step == Running && !c.Run.InDoubt(now) && c.Effect != ReadOnly:
		return Busy, nil, nil
	case step == Running, step == Doubt:
		again := c.Effect == ReadOnly && r.Effect == ReadOnly || c.Run.Idempotent && r.Idempotent && c.Run.Count < MaxAttempts
		if !again || r.Refusal != "" || unapproved {
			return InDoubt, nil, nil
		}
	case r.Refusal != "":
		return refuse(r.Refusal)
	case step == Waiting:
		return Wait, nil, nil
	case unapproved:
		return refuse("the call needs approval now, and was first made without")
	}
	if r.Peek != NoPeek {
		return Clear, nil, nil
	}
	return Go, []chain.Entry{intent(now, r, c.Tool, Payload{Call: c.Seq, Attempt: c.Run.Count + 1})}, nil
}

// An Outcome is how an attempt ended.
type Outcome struct {
	Step  Step // Done, Failed or Doubt
	Error string
	Retry bool // with Failed: another attempt is to follow

	Result     []byte // any bytes, or nil for none
	DigestOnly bool   // Result only stands for a value that cannot be encoded
	After      []byte // JSON that the undo will need; left out if it does not fit
	Redacted   []string
}

// End records the outcome of an attempt, however late it comes. It returns
// ErrDecided if that attempt already has one.
func (s *State) End(a Attempt, o *Outcome) ([]chain.Entry, error) {
	c := s.find(a.Call)
	if c == nil {
		return nil, fmt.Errorf("%w: none was opened at %d", ErrNoCall, a.Call)
	}
	runs, phase := c.Attempts(a.Undo), outcomePhase(o.Step, a.Undo)
	givesUp := runs.Step == Ready && !runs.Resolved && a.Number == runs.Count && o.Step == Failed && !o.Retry
	switch {
	case phase == "":
		return nil, fmt.Errorf("%w: %q is no outcome", ErrBadRequest, o.Step)
	case a.Number < 1 || a.Number > runs.Count:
		return nil, fmt.Errorf("%w: attempt %d of call %d has not begun", ErrNoCall, a.Number, a.Call)
	case !slices.Contains(runs.unanswered, a.Number) && !givesUp:
		return nil, fmt.Errorf("%w: attempt %d of call %d has its outcome", ErrDecided, a.Number, a.Call)
	case o.Step == Doubt && runs.Step == Doubt && a.Number == runs.Count:
		return nil, nil
	}
	e := entry(c.Tool, phase, Payload{
		Call: a.Call, Attempt: a.Number, Undo: a.Undo && o.Step == Doubt,
		Error: o.Error, Retry: o.Retry && o.Step == Failed, Redacted: o.Redacted,
	})
	if o.Result != nil {
		attachResult(&e, o.Result, o.DigestOnly)
	}
	if isValue(o.After) {
		attach(&e, "after", o.After)
	}
	return []chain.Entry{e}, nil
}

// outcomePhase returns "" for a step that is no outcome.
func outcomePhase(step Step, undo bool) string {
	switch {
	case step == Doubt:
		return PhaseInDoubt
	case step == Done && undo:
		return PhaseUndone
	case step == Done:
		return PhaseExecuted
	case step == Failed && undo:
		return PhaseUndoFailed
	case step == Failed:
		return PhaseFailed
	}
	return ""
}

// Commit completes the saga. It records nothing if that has been done.
func (s *State) Commit() ([]chain.Entry, error) {
	switch {
	case s.Aborted:
		return nil, s.endedError()
	case s.Completed:
		return nil, nil
	case !s.Start.Mode.Has(CommitsUnfinished) && s.waiting+s.running+s.doubts > 0:
		for _, c := range s.activeCalls() {
			if c.Run.Step == Waiting {
				return nil, fmt.Errorf("%w: call %d of %q is %w", ErrUnfinished, c.Seq, c.Tool, ErrWaiting)
			} else if c.unsettled() {
				return nil, fmt.Errorf("%w: call %d of %q is %s", ErrUnfinished, c.Seq, c.Tool, c.Run.Step)
			}
		}
	}
	return []chain.Entry{entry("", PhaseCompleted, Payload{})}, nil
}

// Begin returns the first entry of a saga.
func Begin(start Start, input []byte) chain.Entry {
	start.Version = Version
	return chain.Entry{ToolName: start.Workflow, Phase: PhaseStarted, Input: input, Payload: encode(start)}
}
