package chain

import (
	"errors"
	"fmt"
)

// A Kind says what sort of damage a [Finding] is.
type Kind string

// The damage that a chain shows by itself. A check against an anchor adds more
// kinds.
const (
	Edited  Kind = "edited"  // an entry is malformed or does not match its hash
	Missing Kind = "missing" // there is a gap in seq
)

// Forged is the kind for an entry that fits its chain, in a saga that sagalog runs, and that
// was not written with the journal's secret.
const Forged Kind = "forged"

// A Finding is evidence that a journal was changed.
type Finding struct {
	Kind    Kind   `json:"kind"`
	SagaID  string `json:"sagaId"`
	Seq     int64  `json:"seq"` // the first entry known to be wrong or absent
	Message string `json:"message"`
}

// Error makes a finding usable as an error. Use [errors.As] to tell it from a
// failure to check.
func (f *Finding) Error() string {
	if f.SagaID == "" {
		return fmt.Sprintf("%s: %s", f.Kind, f.Message)
	}
	return fmt.Sprintf("saga %q, seq %d: %s: %s", f.SagaID, f.Seq, f.Kind, f.Message)
}

// ErrDamaged is what every [*Finding] matches in [errors.Is].
var ErrDamaged = errors.New("the record is damaged")

// Is reports whether target is [ErrDamaged].
func (f *Finding) Is(target error) bool { return target == ErrDamaged }

// A Head is the last entry of a chain. The zero Head is that of an empty saga.
type Head struct {
	Seq  int64
	Hash string
}

// Link gives e the seq and the hash that follow h, and moves h to e.
func (h *Head) Link(e *Entry) {
	e.Seq = h.Seq + 1
	e.Hash = e.Sum(h.prev())
	*h = Head{e.Seq, e.Hash}
}

// Check moves h to e if e is the entry that follows h. Otherwise it leaves h
// alone and says what is wrong. To check a saga, start from the zero Head and
// pass its entries in order of seq.
func (h *Head) Check(e *Entry) *Finding {
	switch next := h.Seq + 1; {
	case e.Seq < 1:
		return &Finding{Edited, e.SagaID, e.Seq, fmt.Sprintf("an entry has seq %d, and seq starts at 1", e.Seq)}
	case e.Seq < next:
		return &Finding{Edited, e.SagaID, e.Seq, fmt.Sprintf("more than one entry has seq %d", e.Seq)}
	case e.Seq > next:
		return &Finding{Missing, e.SagaID, next, fmt.Sprintf("entry %d is absent; the next one is %d", next, e.Seq)}
	}
	if digits := e.sum(h.prev()); string(digits[:]) != e.Hash {
		return &Finding{Edited, e.SagaID, e.Seq, fmt.Sprintf("entry %d does not match its hash", e.Seq)}
	}
	*h = Head{e.Seq, e.Hash}
	return nil
}

func (h *Head) prev() string {
	if h.Seq == 0 {
		return Genesis
	}
	return h.Hash
}
