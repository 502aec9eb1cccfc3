package console

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sagalog/sagalog/internal/redact"
	"github.com/sagalog/sagalog/internal/text"
)

// An excerpt is recorded bytes, made ready for a template, which escapes each span.
type excerpt struct {
	Spans  []span
	Size   int  // of the whole, in bytes
	Cut    bool // the spans are only its beginning
	Hidden int  // characters in the spans that would not be seen, or would move others
	JSON   bool
}

type span struct{ Class, Text string }

// put adds s, with the code of each hidden character in its place.
func (t *excerpt) put(class, s string, keepLines bool) {
	var codes []string
	flush := func() {
		if codes != nil {
			t.Spans, t.Hidden, codes = append(t.Spans, span{"unseen", strings.Join(codes, " ")}), t.Hidden+len(codes), nil
		}
	}
	start := 0
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		invalid := r == utf8.RuneError && size == 1
		if !invalid && (!text.IsHidden(r) || keepLines && (r == '\n' || r == '\t')) {
			flush()
			i += size
			continue
		}
		if start < i {
			t.Spans = append(t.Spans, span{class, s[start:i]})
		}
		if invalid {
			codes = append(codes, fmt.Sprintf("0x%02X", s[i]))
		} else {
			codes = append(codes, fmt.Sprintf("%U", r))
		}
		i += size
		start = i
	}
	flush()
	if start < len(s) {
		t.Spans = append(t.Spans, span{class, s[start:]})
	}
}

// runeStart moves an offset back to where its character begins.
func runeStart(b []byte, at int) int {
	for back := 0; back < utf8.UTFMax && at-back > 0 && at < len(b); back++ {
		if utf8.RuneStart(b[at-back]) {
			return at - back
		}
	}
	return min(at, len(b))
}

func plainText(b []byte, limit int, keepLines bool) excerpt {
	t := excerpt{Size: len(b), Cut: len(b) > limit}
	t.put("", string(b[:runeStart(b, limit)]), keepLines)
	return t
}

// name shows an id, a tool's name or a message. It has a limit, since tampering can make them any length.
func name(s string) excerpt { return plainText([]byte(s), 2<<10, false) }

// maxIndent keeps deep nesting from growing with its square.
const maxIndent = 12

// value shows up to limit bytes. If all of them fit and are JSON that every reader
// takes alike, it colours the tokens and changes only the space between them.
func value(b []byte, limit int, indent bool) excerpt {
	if len(b) > limit || !jsontext.Value(b).IsValid() {
		return plainText(b, limit, indent)
	}
	t := excerpt{Size: len(b), JSON: true}
	d := jsontext.NewDecoder(bytes.NewReader(b))
	for d.PeekKind() != 0 {
		kind, depth := d.PeekKind(), d.StackDepth()
		within, n := d.StackIndex(depth)
		isName, gap, line := within == '{' && n%2 == 0, "", "\n"+strings.Repeat("  ", min(depth, maxIndent))
		switch closes := kind == '}' || kind == ']'; {
		case closes && n > 0 && indent:
			gap = "\n" + strings.Repeat("  ", min(depth-1, maxIndent))
		case closes || depth == 0:
		case within == '{' && !isName:
			gap = ": "
		case indent && n == 0:
			gap = line
		case indent:
			gap = "," + line
		case n > 0:
			gap = ", "
		}
		t.put("", gap, true)
		t.token(d, isName)
	}
	return t
}

func (t *excerpt) token(d *jsontext.Decoder, isName bool) {
	kind := d.PeekKind()
	if strings.ContainsRune("{}[]", rune(kind)) {
		_, _ = d.ReadToken() // the whole is valid
		t.put("", kind.String(), false)
		return
	}
	raw, _ := d.ReadValue()
	class := "literal"
	switch {
	case isName:
		class = "member"
	case string(raw) == `"`+redact.Placeholder+`"`:
		class = "redacted"
	case kind == '"':
		class = "string"
	}
	before := t.Hidden
	t.put(class, string(raw), false)
	if kind == '"' {
		// A hidden character that the JSON writes as an escape is visible, and is counted all the same.
		meant, _ := jsontext.AppendUnquote(nil, raw)
		t.Hidden = max(t.Hidden, before+plainText(bytes.ReplaceAll(meant, []byte("\r\n"), nil), len(meant), true).Hidden)
	}
}
