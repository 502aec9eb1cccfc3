package text

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestLineShowsWhatATerminalWouldHide(t *testing.T) {
	for text, want := range map[string]string{
		`plain "é" 日本 🎉 ❤️ C:\new`:    `plain "é" 日本 🎉 ❤️ C:\new`,
		"a\r\nb\tc\x00\x7f":           `a\r\nb\tc\x00\x7f`,
		"\x1b[2J\u009b2J":             `\x1b[2J\u009b2J`,
		"pay \u202e001\u2066\u061c":   `pay \u202e001\u2066\u061c`,
		"a\u2028b\u2029":              `a\u2028b\u2029`,
		"a\u200b\ufeff\U000e0041":     `a\u200b\ufeff\U000e0041`,
		"a\u3164\ufe01\U000e0101":     `a\u3164\ufe01\U000e0101`,
		"\xff\xc3 \xed\xa0\x80\ufffd": `\xff\xc3 \xed\xa0\x80` + "\ufffd",
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%+q) = %+q, want %+q", text, got, want)
		}
	}
}

func TestNoBytesGetPastLine(t *testing.T) {
	testenv.Check(t, func(r *rapid.T) {
		text := rapid.String().Draw(r, "text") + string(rapid.SliceOf(rapid.Byte()).Draw(r, "bytes"))
		if got := Escape(text); !utf8.ValidString(got) || strings.ContainsFunc(got, IsHidden) {
			r.Fatalf("got %+q", got)
		}
	})
}

func TestPreviewCutsBetweenCharacters(t *testing.T) {
	for _, c := range []struct {
		text  string
		width int
		want  string
	}{
		{"", 0, ""}, {"日本語", 3, "日本語"}, {"日本語", 2, "日本… (9 bytes)"}, {"\n\xffab", 2, `\n\xff… (4 bytes)`}, {"a", -1, "… (1 bytes)"},
	} {
		if got := Preview([]byte(c.text), c.width); got != c.want {
			t.Errorf("Preview(%q, %d) = %q, want %q", c.text, c.width, got, c.want)
		}
	}
}

func TestJSONEscapesEveryCharacterThatActsAndKeepsTheMeaning(t *testing.T) {
	var all strings.Builder
	for r := rune(0x7f); r <= unicode.MaxRune; r++ {
		all.WriteRune(r)
	}
	escaped := EscapeJSON([]byte(`"` + all.String() + `"`))
	for _, r := range string(escaped) {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			t.Errorf("%U is left", r)
		}
	}
	var back string
	testenv.Must(t, json.Unmarshal(escaped, &back))
	if back != all.String() {
		t.Error("the string has changed")
	}
}
