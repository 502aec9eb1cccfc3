package console

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sagalog/sagalog/internal/text"
)

func (t excerpt) String() (excerpt string) {
	for _, s := range t.Spans {
		if s.Class == "unseen" {
			s.Text = "‹" + s.Text + "›"
		}
		excerpt += s.Text
	}
	return excerpt
}

func TestAValueIsShownAsItWillRun(t *testing.T) {
	for _, c := range []struct {
		input, want string
		hidden      int
		json        bool
	}{
		{`{"b":1.50,"a":[12345678901234567890,{}]}`, "{\n  \"b\": 1.50,\n  \"a\": [\n    12345678901234567890,\n    {}\n  ]\n}", 0, true},
		{"\"a\u202e\u200bb\"", `"a‹U+202E U+200B›b"`, 2, true},
		{`"a\u202eb\r\n"`, `"a\u202eb\r\n"`, 1, true},
		{`{"a":1,"a":2}`, `{"a":1,"a":2}`, 0, false},
		{"a\xff\n\x1b[0m\r", "a‹0xFF›\n‹U+001B›[0m‹U+000D›", 3, false},
		{"x" + strings.Repeat("é", 40), "x" + strings.Repeat("é", 31), 0, false},
	} {
		if got := value([]byte(c.input), 64, true); got.String() != c.want || got.Hidden != c.hidden || got.JSON != c.json || got.Cut != (len(c.input) > 64) {
			t.Errorf("%q: got %q, %d hidden, JSON %v, cut %v", c.input, got, got.Hidden, got.JSON, got.Cut)
		}
	}
}

// FuzzValue requires that nothing hidden is shown raw, and that all else is shown unchanged.
func FuzzValue(f *testing.F) {
	for _, seed := range []string{` {"a":[1e2,true,null,"\u00e9"],"":{}} `, "a\u202e\xff", strings.Repeat("[", 40) + strings.Repeat("]", 40)} {
		f.Add([]byte(seed), true)
	}
	f.Fuzz(func(t *testing.T, b []byte, indent bool) {
		v := value(b, 1<<10, indent)
		excerpt := v.String()
		if !utf8.ValidString(excerpt) || strings.ContainsFunc(excerpt, func(r rune) bool { return text.IsHidden(r) && r != '\n' && r != '\t' }) {
			t.Fatalf("%q is shown as %q", b, excerpt)
		}
		was, is := jsontext.Value(b).Clone(), jsontext.Value(excerpt)
		if v.Hidden == 0 && v.JSON && (was.Compact() != nil || is.Compact() != nil) {
			t.Fatalf("%q is shown as %q", b, excerpt)
		}
		if v.Hidden == 0 && !v.Cut && string(was) != string(is) {
			t.Fatalf("%q is shown as %q", b, excerpt)
		}
	})
}
