// Package limit holds the limits on what an agent may send and leave waiting, for
// every way in. Its checks read the bytes once and allocate next to nothing, so they come
// before any decoding.
package limit

import (
	"bytes"
	"fmt"

	"github.com/sagalog/sagalog/chain"
)

const (
	// Depth is how deeply JSON may nest.
	Depth = 10_000
	// Values is how many values and names of one JSON text are decoded into a tree.
	// A larger text is still recorded and passed on.
	Values = 500_000
	// Members is how many members one object of an input may have, with those that the objects
	// around it have had. They are sorted to identify the call.
	Members = 500_000
	// OpenRequests is how many requests for approval one agent may leave undecided.
	OpenRequests = 1000
	// Held is how many requests of one agent a process holds in a wait.
	Held = 500
)

// These errors complete a sentence about the JSON that was checked.
var (
	ErrTooDeep       = fmt.Errorf("it is nested more deeply than the limit of %d levels", Depth)
	ErrTooManyValues = fmt.Errorf("it has more values and names than the limit of %d", Values)
)

// CheckInput refuses the input of a call that no entry could hold, or that is too wide. Its error wraps
// [chain.ErrInvalid].
func CheckInput(input []byte) error {
	if len(input) > chain.MaxData {
		return fmt.Errorf("%w: the input has %d bytes, and the limit is %d MiB", chain.ErrInvalid, len(input), chain.MaxData>>20)
	}
	return CheckWidth(input)
}

// CheckWidth refuses JSON with more than [Members]. Its error wraps [chain.ErrInvalid].
func CheckWidth(input []byte) error {
	if len(input) > Members && isTooWide(input) {
		return fmt.Errorf("%w: an object in the input has more members than the limit of %d", chain.ErrInvalid, Members)
	}
	return nil
}

// isTooWide counts the members of the objects that are open. Plain text has none.
func isTooWide(data []byte) bool {
	data = bytes.TrimSpace(data)
	if !bytes.HasPrefix(data, []byte("{")) && !bytes.HasPrefix(data, []byte("[")) {
		return false
	}
	var before []int // the count at which each open object began
	members := 0
	for i := 0; i < len(data) && members <= Members && len(before) <= Depth; i++ {
		switch c := data[i]; {
		case c == '"':
			i = closingQuote(data, i)
		case c == '{':
			before = append(before, members)
		case c == ':' && len(before) > 0:
			members++
		case c == '}' && len(before) > 0:
			members, before = before[len(before)-1], before[:len(before)-1]
		}
	}
	return members > Members
}

// CheckDepth returns [ErrTooDeep] or nil.
func CheckDepth(data []byte) error {
	if len(data) <= Depth {
		return nil
	}
	if depth, _ := measure(data); depth > Depth {
		return ErrTooDeep
	}
	return nil
}

// CheckTree returns an error for JSON that is too deep, or has too many values, to be
// decoded into maps and slices.
func CheckTree(data []byte) error {
	depth, values := measure(data)
	switch {
	case depth > Depth:
		return ErrTooDeep
	case values > Values:
		return ErrTooManyValues
	}
	return nil
}

// measure returns the greatest depth of JSON, and its number of values and names. It
// does not validate: the decoder that follows does.
func measure(data []byte) (deepest, values int) {
	depth, startsValue := 0, true
	for i := 0; i < len(data); i++ {
		c := data[i]
		if c <= ' ' {
			continue
		}
		if startsValue && c != ']' && c != '}' {
			values++
		}
		startsValue = c == '[' || c == '{' || c == ',' || c == ':'
		switch c {
		case '[', '{':
			depth++
			deepest = max(deepest, depth)
		case ']', '}':
			depth--
		case '"':
			i = closingQuote(data, i)
		}
	}
	return deepest, values
}

// closingQuote returns the index of the quote that ends the string at start, or len(data).
func closingQuote(data []byte, start int) int {
	for i := start; ; {
		n := bytes.IndexByte(data[i+1:], '"')
		if n < 0 {
			return len(data)
		}
		i += 1 + n
		backslashes := 0
		for data[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i
		}
	}
}
