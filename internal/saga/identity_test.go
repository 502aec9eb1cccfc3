package saga

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestEqualJSONHasOneDigest(t *testing.T) {
	groups := [][]string{
		{``, `{}`, " { }\n"},
		{`{"to":"x","amount":5}`, `{"amount":5.0,"to":"\u0078"}`, `{"amount":50e-1, "to":"x"}`},
		{`0`, `-0`, `0.0e9`},
		{`9007199254740992`}, {`9007199254740993`}, {`0.1`}, {`0.10000000000000001`}, {`-0.1`}, {`1e400`, `10E+399`},
		{`"5"`}, {`5`}, {`[5]`}, {`[1,2]`}, {`[2,1]`}, {`[[1],2]`}, {`[[1,2]]`}, {`null`}, {`{"a":null}`},
		// Readers differ on which of two names counts.
		{`{"a":1,"a":2}`}, {`{"a":2,"a":1}`}, {`{"a":2}`}, {`{"a":1, "a":2}`}, {`{"a":1,"A":2}`}, {`{"A":2,"a":1}`},
		{`"\ud800"`}, {`"\ufffd"`}, {"\"\xff\""}, {`not JSON`}, {`not  JSON`}, {`{} {}`},
	}
	seen := map[string]int{}
	for i, group := range groups {
		for _, input := range group {
			if Digest([]byte(input), "") != Digest([]byte(group[0]), "") {
				t.Errorf("%s differs from %s", input, group[0])
			}
		}
		if other, taken := seen[Digest([]byte(group[0]), "")]; taken {
			t.Errorf("%s equals %s", group[0], groups[other][0])
		}
		seen[Digest([]byte(group[0]), "")] = i
	}
}

// anyValue draws from few values, so that two draws are often equal.
func anyValue(t *rapid.T, depth int) any {
	switch kind := rapid.IntRange(0, min(3, depth+1)).Draw(t, "kind"); kind {
	case 0:
		return rapid.IntRange(-1, 1).Draw(t, "number")
	case 1:
		return rapid.SampledFrom([]string{"", "a", "]", strings.Repeat("long", 100)}).Draw(t, "text")
	default:
		list, object := []any{}, map[string]any{}
		for _, name := range []string{"a", "b", ""}[:rapid.IntRange(0, 3).Draw(t, "size")] {
			object[name] = anyValue(t, depth-1)
			list = append(list, object[name])
		}
		if kind == 2 {
			return list
		}
		return object
	}
}

// spell writes v in one of its many ways.
func spell(t *rapid.T, v any) string {
	var parts []string
	switch v := v.(type) {
	case int:
		return fmt.Sprintf(rapid.SampledFrom([]string{"%d", "%d.00", " %dE0 "}).Draw(t, "form"), v)
	case []any:
		for _, item := range v {
			parts = append(parts, spell(t, item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case map[string]any:
		for _, name := range rapid.Permutation(slices.Sorted(maps.Keys(v))).Draw(t, "order") {
			parts = append(parts, spell(t, name)+":"+spell(t, v[name]))
		}
		return "{" + strings.Join(parts, ",\n") + "}"
	}
	text, _ := json.Marshal(v)
	return strings.Replace(string(text), "a", `\u0061`, rapid.IntRange(0, 1).Draw(t, "escapes"))
}

func TestTwoValuesShareADigestOnlyIfTheyAreEqual(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		a, b := anyValue(t, 2), anyValue(t, 2)
		digest := func(v any) string { return Digest([]byte(spell(t, v)), "") }
		if first := digest(a); first != digest(a) || (first == digest(b)) != reflect.DeepEqual(a, b) {
			t.Fatalf("the digests of %v and %v", a, b)
		}
	})
}
