package saga

import (
	"fmt"
	"time"

	"github.com/sagalog/sagalog/chain"
)

func (c *Call) overdueApproval(now time.Time) bool {
	return (c.Run.Step == Waiting || c.Run.Step == Approved) && !now.Before(c.Expires)
}

func expiry(c *Call) chain.Entry {
	reason := "nobody decided in time"
	if c.Run.Step == Approved {
		reason = "the approval was not used in time"
	}
	return entry(c.Tool, PhaseRejected, Payload{Call: c.Seq, Expired: true, Reason: reason})
}

// Expire records one thing that the clock has decided, if there is one: that an
// approval has expired, or that an attempt is past its deadline.
func (s *State) Expire(now time.Time) []chain.Entry {
	var first *Call
	overdue := func(a *Attempts) bool { return a.Step == Running && a.InDoubt(now) }
	for _, c := range s.active {
		if (c.overdueApproval(now) || overdue(&c.Run) || overdue(&c.Undo)) && (first == nil || c.Seq < first.Seq) {
			first = c
		}
	}
	if first == nil {
		return nil
	} else if first.overdueApproval(now) {
		return []chain.Entry{expiry(first)}
	}
	p := Payload{Call: first.Seq, Attempt: first.Run.Count, Error: noOutcome}
	if overdue(&first.Undo) {
		p.Attempt, p.Undo = first.Undo.Count, true
	}
	return []chain.Entry{entry(first.Tool, PhaseInDoubt, p)}
}

func needName(by string) error {
	if by == "" || len(by) > chain.MaxName {
		return fmt.Errorf("%w: a decision needs the name of who made it, of at most %d bytes", ErrBadRequest, chain.MaxName)
	}
	return nil
}

// Decide approves or rejects the request at seq. An approval lasts as long as
// the request would have.
func (s *State) Decide(now time.Time, seq int64, approve bool, by, reason string) ([]chain.Entry, error) {
	c := s.find(seq)
	switch {
	case needName(by) != nil:
		return nil, needName(by)
	case c == nil || c.Expires.IsZero():
		return nil, fmt.Errorf("%w: entry %d is not a request for approval", ErrNoCall, seq)
	case c.Run.Step == Rejected:
		return nil, fmt.Errorf("%w: %q rejected call %d at %s", ErrDecided, c.Decision.By, seq, c.Decision.At.Format(time.RFC3339))
	case !c.Decision.At.IsZero():
		return nil, fmt.Errorf("%w: %q approved call %d at %s", ErrDecided, c.Decision.By, seq, c.Decision.At.Format(time.RFC3339))
	case c.Run.Step == Expired || c.overdueApproval(now):
		return nil, fmt.Errorf("%w: the request for call %d expired at %s", ErrDecided, seq, c.Expires.Format(time.RFC3339))
	case c.Run.Step != Waiting:
		return nil, fmt.Errorf("%w: call %d was %s before anyone decided", ErrDecided, seq, c.Run.Step)
	}
	p := Payload{Call: seq, By: by, Reason: reason}
	if !approve {
		return []chain.Entry{entry(c.Tool, PhaseRejected, p)}, nil
	}
	p.Expires = later(now, c.Expires.Sub(c.Opened))
	return []chain.Entry{entry(c.Tool, PhaseApproved, p)}, nil
}

// CommitBy is [State.Commit] by a person, for a saga whose program will not do it.
func (s *State) CommitBy(by, reason string) ([]chain.Entry, error) {
	if err := needName(by); err != nil {
		return nil, err
	} else if s.Start.Mode.Has(Replays) && !s.Ended() {
		return nil, fmt.Errorf("%w: only its body knows when a %s is done; run it again, or undo it", ErrUnfinished, s.Start.Mode)
	}
	entries, err := s.Commit()
	if len(entries) > 0 {
		entries[0] = entry("", PhaseCompleted, Payload{By: by, Reason: reason})
	}
	return entries, err
}

// A Claim is what a person says of a call.
type Claim string

// What a person can say.
const (
	Happened     Claim = "happened" // the call, or the undo, that is in doubt
	DidNot       Claim = "did not"  // so it may be run again
	UndoneByHand Claim = "undone"   // a call that an undo left behind is dealt with
)

// OneClaim returns the claim that is set, or "" unless there is exactly one.
func OneClaim(happened, didNot, undone bool) Claim {
	switch {
	case happened && !didNot && !undone:
		return Happened
	case didNot && !happened && !undone:
		return DidNot
	case undone && !happened && !didNot:
		return UndoneByHand
	}
	return ""
}

// A Resolution is a person's answer where the journal has none.
type Resolution struct {
	Claim      Claim
	Result     []byte   // with Happened: the result of the call as JSON, if it is known
	Redacted   []string // the secrets that are hidden in Result
	By, Reason string
}

// Resolve records r. seq is that of the entry that opened the call, or that
// began the attempt in doubt.
func (s *State) Resolve(now time.Time, seq int64, r *Resolution) ([]chain.Entry, error) {
	c, undo := s.subject(seq)
	switch {
	case needName(r.By) != nil:
		return nil, needName(r.By)
	case c == nil:
		return nil, fmt.Errorf("%w: entry %d opens no call and no attempt in doubt", ErrNoCall, seq)
	case r.Claim != Happened && r.Claim != DidNot && r.Claim != UndoneByHand:
		return nil, fmt.Errorf("%w: say whether it happened", ErrBadRequest)
	case r.Result != nil && (r.Claim != Happened || undo || !isValue(r.Result)):
		return nil, fmt.Errorf("%w: a result is JSON, and belongs to a call that happened", ErrBadRequest)
	}
	p := Payload{Call: c.Seq, By: r.By, Reason: r.Reason, Redacted: r.Redacted}
	if r.Claim == UndoneByHand {
		if !c.stands() || c.Undo.Step == Running && !c.Undo.InDoubt(now) {
			return nil, fmt.Errorf("%w: no undo has left call %d behind", ErrDecided, c.Seq)
		}
		return []chain.Entry{entry(c.Tool, PhaseUndone, p)}, nil
	}

	runs, what, step := c.Attempts(undo), "call", Done
	if undo {
		what = "the undo of call"
	}
	if addsResult := c.lacksResult() && r.Result != nil; runs.Step != Running && runs.Step != Doubt && !addsResult {
		return nil, fmt.Errorf("%w: %s %d is not in doubt: it is %s", ErrDecided, what, c.Seq, runs.Step)
	}
	if r.Claim == DidNot {
		// Within its deadline it may yet happen, and this answer would let it run again.
		if mayRunAgain := undo || !s.Ended(); mayRunAgain && !runs.InDoubt(now) {
			return nil, fmt.Errorf("%w: %s %d may still be running; ask again after %s",
				ErrUnfinished, what, c.Seq, runs.Deadline.Format(time.RFC3339))
		}
		step, p.Error = Failed, "it did not happen"
	}
	e := entry(c.Tool, outcomePhase(step, undo), p)
	if r.Result != nil {
		attachResult(&e, r.Result, false)
	}
	return []chain.Entry{e}, nil
}

// subject finds what a person means by seq. The seq of a call stands for its
// undo too, unless a person resolved the call itself: then the same answer, given
// twice, would settle an undo that nobody has looked at.
func (s *State) subject(seq int64) (_ *Call, undo bool) {
	if c := s.find(seq); c != nil {
		return c, c.Undo.Count > 0 && !c.Run.Resolved
	}
	for _, c := range s.calls {
		if seq > 0 && (seq == c.Run.Seq || seq == c.Undo.Seq) {
			return c, seq == c.Undo.Seq
		}
	}
	return nil, false
}
