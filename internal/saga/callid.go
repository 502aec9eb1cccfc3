package saga

import (
	"bytes"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/sagalog/sagalog/chain"
)

// An entry has no field for a call id, and the hash must cover the id. So the
// id is stored as the first line of the payload: this prefix, the id, and a
// line feed. The payload that was given follows unchanged.
const callIDPrefix = "sagalog-call-id: "

// WithCallID returns the payload to store for an appended entry. If id is
// empty, that is payload itself. An error wraps [chain.ErrInvalid].
func WithCallID(id string, payload []byte) ([]byte, error) {
	if id == "" {
		return payload, nil
	}
	if len(id) > chain.MaxName {
		return nil, fmt.Errorf("%w: the call id has %d bytes, and the limit is %d", chain.ErrInvalid, len(id), chain.MaxName)
	}
	if !isPlainText([]byte(id)) {
		return nil, fmt.Errorf("%w: the call id %q is not UTF-8 text without control characters", chain.ErrInvalid, id)
	}
	firstLine := []byte(callIDPrefix + id + "\n")
	if size := len(firstLine) + len(payload); size > chain.MaxData {
		return nil, fmt.Errorf("%w: the payload has %d bytes with its call id, and the limit is %d MiB", chain.ErrInvalid, size, chain.MaxData>>20)
	}
	return slices.Concat(firstLine, payload), nil
}

// splitCallID is the reverse of [WithCallID]. A stored payload that WithCallID
// cannot have written is returned whole, with an empty id.
func splitCallID(stored []byte) (id string, payload []byte) {
	rest, hasPrefix := bytes.CutPrefix(stored, []byte(callIDPrefix))
	if !hasPrefix {
		return "", stored
	}
	name, payload, hasLineEnd := bytes.Cut(rest, []byte("\n"))
	if !hasLineEnd || len(name) == 0 || len(name) > chain.MaxName || !isPlainText(name) {
		return "", stored
	}
	return string(name), payload
}

func isPlainText(b []byte) bool {
	return utf8.Valid(b) && !bytes.ContainsFunc(b, unicode.IsControl)
}
