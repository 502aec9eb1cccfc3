package limit

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sagalog/sagalog/internal/text"
)

func TestJSONIsRefusedJustPastEachLimit(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	list := func(n int) string { return "[" + strings.Repeat("0,", n-2) + "0]" }
	for _, c := range []struct {
		json        string
		tree, depth error
	}{
		{nested(Depth), nil, nil},
		{nested(Depth + 1), ErrTooDeep, ErrTooDeep},
		{`["\\",` + nested(Depth) + `]`, ErrTooDeep, ErrTooDeep},
		{`"\"` + nested(Depth+1) + list(Values+1) + `"`, nil, nil},
		{list(Values), nil, nil},
		{list(Values + 1), ErrTooManyValues, nil},
	} {
		tree, depth := CheckTree([]byte(c.json)), CheckDepth([]byte(c.json))
		if !errors.Is(tree, c.tree) || !errors.Is(depth, c.depth) {
			t.Errorf("%.20s of %d bytes: got %v and %v, want %v and %v", c.json, len(c.json), tree, depth, c.tree, c.depth)
		}
	}
}

func FuzzMeasureAgreesWithTheDecoder(f *testing.F) {
	f.Add(` {"a\\":[1, -2e3,{ },[],"]\",{"],"b":{"c":null}}`)
	f.Add(`"\\\"`)
	f.Fuzz(func(t *testing.T, data string) {
		depth, values := measure([]byte(data))
		if !jsontext.Value(data).IsValid(text.AnyJSON) {
			return
		}
		wantDepth, wantValues := 0, 0
		d := jsontext.NewDecoder(strings.NewReader(data), text.AnyJSON)
		for token, err := d.ReadToken(); !errors.Is(err, io.EOF); token, err = d.ReadToken() {
			wantDepth = max(wantDepth, d.StackDepth())
			if token.Kind() != ']' && token.Kind() != '}' {
				wantValues++
			}
		}
		if depth != wantDepth || values != wantValues {
			t.Errorf("got depth %d and %d values, want %d and %d", depth, values, wantDepth, wantValues)
		}
	})
}

func TestAnInputWithTooWideAnObjectIsRefused(t *testing.T) {
	members := strings.Repeat(`"a":":",`, Members-1) + `"b":0`
	for input, refused := range map[string]bool{
		"{" + members + "}":                     false,
		"[{" + members + "},{" + members + "}]": false,
		"text {" + members + `,"c":0}`:          false,
		"{" + members + `,"c":0}`:               true,
		`{"c":{` + members + "}}":               true,
	} {
		if err := CheckInput([]byte(input)); (err != nil) != refused {
			t.Errorf("%.20s…, of %d bytes: %v", input, len(input), err)
		}
	}
}
