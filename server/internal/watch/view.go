package watch

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/chain"
)

// A Verdict is what can be said of the journal in a word.
type Verdict string

// Only Verified rules out a cut tail, a deleted saga and a rewritten history.
const (
	Verified   Verdict = "verified"     // the last check passed, against anchors
	Unanchored Verdict = "not anchored" // the chains are intact, and no more is known
	Unchecked  Verdict = "unchecked"    // no check has run, or the last broke off
	Tampered   Verdict = "tampered"
)

// Verdicts lists every verdict.
var Verdicts = []Verdict{Verified, Unanchored, Unchecked, Tampered}

// A View is what an [Integrity] knows at one moment. What it points to never changes.
type View struct {
	Verdict  Verdict
	Findings []chain.Finding // of the last check, and all that were found since

	Check    *Check // nil before the first
	Checking bool

	HasAnchors  bool
	Status      *anchor.Status // nil without anchors, and until they have answered
	StatusError string         // why Status is absent or old
	SealError   string
}

// mergeFindings is called, under the lock, when a source of findings has changed.
func (m *Integrity) mergeFindings() {
	var checked, forked []chain.Finding
	if m.view.Check != nil {
		checked = m.view.Check.Findings
	}
	if m.view.Status != nil {
		forked = m.view.Status.Findings
	}
	noted := slices.SortedFunc(maps.Keys(m.noted), func(a, b chain.Finding) int {
		return cmp.Or(cmp.Compare(a.SagaID, b.SagaID), cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Message, b.Message))
	})
	m.view.Findings, m.bySaga = distinct(checked, forked, m.sealFindings, noted), map[string]chain.Finding{}
	for _, f := range m.view.Findings {
		m.bySaga[f.SagaID] = f
	}
}

// View returns the present view.
func (m *Integrity) View() (v View) {
	m.update(func() { v = m.view })
	switch {
	case len(v.Findings) > 0:
		v.Verdict = Tampered
	case v.Check == nil:
		v.Verdict = Unchecked
	case v.Check.Valid && v.Check.Anchored:
		v.Verdict = Verified
	case v.Check.Valid:
		v.Verdict = Unanchored
	default:
		v.Verdict = Unchecked
	}
	return v
}

// HeldUp reports whether new entries may not be reaching each anchor.
func (v View) HeldUp() bool {
	return v.SealError != "" || v.StatusError != "" ||
		v.Status != nil && slices.ContainsFunc(v.Status.Anchors, func(h anchor.Holding) bool { return h.Error != "" })
}

// Known returns the finding that stands against a saga, as an error, or nil. It leaves out
// a forgery, which the engine sees for itself, and sees at once when it has been acknowledged.
func (m *Integrity) Known(sagaID string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if f, ok := m.bySaga[sagaID]; ok && sagaID != "" && f.Kind != chain.Forged {
		return &f
	}
	return nil
}
