// Package text reads and writes what people see and type: recorded text that must
// not act on a terminal, JSON, durations and counts.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsHidden reports whether r can move the cursor, reorder the text around it, or
// be there without being seen.
func IsHidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	const asEmoji = '\ufe0f' // the variation selector that follows many symbols in everyday text
	return r != asEmoji && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Escape returns s on one line, with hidden characters, and bytes that are not
// UTF-8, written as in Go: \n, \x1b, \u202e.
func Escape(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if IsHidden(r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

// Preview is [Escape] for at most width characters of b, and says how much there
// is if it cuts.
func Preview(b []byte, width int) string {
	end := 0
	for n := 0; n < width && end < len(b); n++ {
		_, size := utf8.DecodeRune(b[end:])
		end += size
	}
	if end == len(b) {
		return Escape(string(b))
	}
	return fmt.Sprintf("%s… (%d bytes)", Escape(string(b[:end])), len(b))
}

// EscapeJSON returns valid JSON with the same meaning, in which the control, bidi and
// line-breaking characters that JSON allows raw in a string are escaped too.
func EscapeJSON(b []byte) []byte {
	var out []byte
	copied := 0
	for i, c := range b {
		if c != 0x7f && c != 0xc2 && c != 0xd8 && c != 0xe2 { // each of those characters starts with one of these bytes
			continue
		}
		if r, size := utf8.DecodeRune(b[i:]); unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			out = fmt.Appendf(append(out, b[copied:i]...), `\u%04x`, r)
			copied = i + size
		}
	}
	if out == nil {
		return b
	}
	return append(out, b[copied:]...)
}
