package policy

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/vm/runtime"

	"github.com/sagalog/sagalog/internal/text"
)

// A reading is one way in which a server may take the arguments of a call. Python's
// SDK, for one, parses text that holds a JSON list, an object or null. Each time that a
// guard meets such a value it makes a choice, and it is run until it has made them all.
type reading struct {
	choices []choice
	next    int
	tooLong bool // a text was not parsed, so its readings are unknown
}

type choice struct{ taken, of int }

// choose returns one of the values. On the first run that is the first.
func (r *reading) choose(values ...any) any {
	if len(values) == 1 {
		return values[0]
	}
	if r.next == len(r.choices) {
		r.choices = append(r.choices, choice{of: len(values)})
	}
	r.next++
	return values[min(r.choices[r.next-1].taken, len(values)-1)] // keys() has another order on each run
}

// advance goes on to the next reading, if there is one.
func (r *reading) advance() bool {
	for i, c := range slices.Backward(r.choices[:r.next]) {
		if c.taken+1 < c.of {
			r.choices[i].taken++
			r.choices, r.next = r.choices[:i+1], 0
			return true
		}
	}
	return false
}

// A use is what a condition does with a value.
type use string

const (
	asList     use = "list" // or as an object
	asText     use = "text"
	asNumber   use = "number"
	asInteger  use = "integer"
	asOptional use = "optional"
	asAny      use = "any"
	asWhole    use = "whole" // with all that is within it
)

func (r *reading) operand(value any, u use) (any, error) {
	text, isText := value.(string)
	switch {
	case u == asList && isText:
		return nil, errors.New("it expects a list or an object, and got text")
	case u == asText && isText:
		return r.text(text), nil
	case u == asOptional && isText && strings.TrimSpace(text) == "null":
		return r.choose(text, nil), nil
	case u == asNumber:
		return widen(value), nil
	case u == asInteger:
		if f, ok := value.(float64); ok && math.Abs(f) >= math.MaxInt64 {
			return nil, errors.New("the number is too large for int")
		}
	case u == asAny && isText, u == asWhole:
		if parsed, changed := r.parseTexts(value); changed {
			return r.choose(value, parsed), nil
		}
	}
	return value, nil
}

// text chooses among the texts that a server may use: this one, its part before a
// NUL and, for a parameter that takes one text or several, each in the list that it spells.
func (r *reading) text(text string) any {
	values := []any{text}
	if start, _, found := strings.Cut(text, "\x00"); found {
		values = append(values, start)
	}
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		parsed, _ := r.decodeLoosely(text)
		list, _ := parsed.([]any)
		for _, item := range list {
			if _, ok := item.(string); ok {
				values = append(values, item)
			}
		}
	}
	return r.choose(values...)
}

// parseTexts replaces, at any depth, each text that spells a list, an object or null.
func (r *reading) parseTexts(value any) (_ any, changed bool) {
	parse := func(child any) any {
		parsed, differs := r.parseTexts(child)
		changed = changed || differs
		return parsed
	}
	switch value := value.(type) {
	case string:
		if parsed, ok := r.decodeLoosely(value); ok {
			return parsed, true
		}
	case []any:
		list := make([]any, len(value))
		for i, child := range value {
			list[i] = parse(child)
		}
		return list, changed
	case map[string]any:
		object := make(map[string]any, len(value))
		for name, child := range value {
			object[name] = parse(child)
		}
		return object, changed
	}
	return value, false
}

// maxSpelt bounds a text that is parsed, which takes many times its size in memory.
const maxSpelt = 1 << 20

// decodeLoosely reads a list, an object or null as Python does, which takes NaN and
// keeps the last of two members with one name.
func (r *reading) decodeLoosely(spelt string) (_ any, ok bool) {
	spelt = strings.TrimSpace(spelt)
	if spelt != "null" && !strings.HasPrefix(spelt, "[") && !strings.HasPrefix(spelt, "{") {
		return nil, false
	}
	if len(spelt) > maxSpelt {
		r.tooLong = r.tooLong || strings.HasSuffix(spelt, "]") || strings.HasSuffix(spelt, "}")
		return nil, false
	}
	value, err := decode(text.QuoteNonFinite([]byte(spelt)), false, text.AnyJSON)
	return value, err == nil
}

// widen turns large integers into floats, so that no sum or product wraps round.
func widen(value any) any {
	switch value := value.(type) {
	case int:
		if value > math.MaxInt32 || value < math.MinInt32 {
			return float64(value)
		}
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = widen(item)
		}
		return list
	}
	return value
}

// A kind is a type of JSON, as an error names it.
type kind string

const (
	kindNil    kind = "null"
	kindText   kind = "text"
	kindNumber kind = "a number"
	kindBool   kind = "true or false"
	kindList   kind = "a list"
	kindObject kind = "an object"
)

func kindOf(value any) kind {
	switch value.(type) {
	case nil:
		return kindNil
	case string:
		return kindText
	case bool:
		return kindBool
	case int, float64:
		return kindNumber
	case hugeNumber:
		return "a number that is too large"
	case map[string]any:
		return kindObject
	}
	if reflect.TypeOf(value).Kind() == reflect.Slice {
		return kindList
	}
	return kind(fmt.Sprintf("%T", value))
}

// A comparison is what is known of an operator and its two sides before a call.
type comparison struct {
	operator string
	literal  [2]bool
	expected [2][]kind // of all the literals that the condition compares this side with
}

func (c comparison) with(operator string) comparison {
	c.operator = operator
	return c
}

func (r *reading) compare(a, b any, c comparison) (bool, error) {
	switch c.operator {
	case "==", "!=":
		equal, err := r.equal(r.side(a, b, c.literal[0]), r.side(b, a, c.literal[1]), c)
		return equal == (c.operator == "=="), err
	case "in":
		return r.in(a, b, c)
	}
	if !c.literal[0] && !c.literal[1] && (spellsNumber(a) || spellsNumber(b)) {
		return false, errors.New("it expects a number, and got text")
	}
	switch c.operator {
	case "<":
		return runtime.Less(a, b), nil
	case "<=":
		return runtime.LessOrEqual(a, b), nil
	case ">":
		return runtime.More(a, b), nil
	}
	return runtime.MoreOrEqual(a, b), nil
}

// side chooses how to read a value that is compared with other.
func (r *reading) side(value, other any, literal bool) any {
	text, ok := value.(string)
	switch {
	case !ok || literal:
		return value
	case other == nil && strings.TrimSpace(text) == "null":
		return r.choose(text, nil)
	}
	return r.text(text)
}

func (r *reading) in(item, collection any, c comparison) (found bool, _ error) {
	if kindOf(collection) != kindList {
		return runtime.In(item, collection), nil
	}
	var other any = ""
	if slices.Contains(c.expected[0], kindNil) {
		other = nil
	}
	item = r.side(item, other, c.literal[0])
	for _, member := range reflect.ValueOf(collection).Seq2() {
		equal, err := r.equal(item, member.Interface(), c)
		if err != nil {
			return false, err
		}
		found = found || equal
	}
	return found, nil
}

// equal fails for values of two kinds, unless one is null or the condition provides for both.
func (r *reading) equal(a, b any, c comparison) (bool, error) {
	kindA, kindB := kindOf(a), kindOf(b)
	switch {
	case a == nil || b == nil:
		return kindA == kindB, nil
	case kindA != kindB:
		if kindA != kindText && slices.Contains(c.expected[0], kindA) || kindB != kindText && slices.Contains(c.expected[1], kindB) {
			return false, nil
		}
		return false, fmt.Errorf("it compares %s with %s", kindA, kindB)
	case kindA == kindList:
		listA, listB := reflect.ValueOf(a), reflect.ValueOf(b)
		equal := listA.Len() == listB.Len()
		for i := range min(listA.Len(), listB.Len()) {
			same, err := r.equal(listA.Index(i).Interface(), listB.Index(i).Interface(), comparison{literal: c.literal})
			if err != nil {
				return false, err
			}
			equal = equal && same
		}
		return equal, nil
	case kindA == kindObject:
		objectA, objectB := a.(map[string]any), b.(map[string]any)
		equal := len(objectA) == len(objectB)
		for name, value := range objectA {
			other, has := objectB[name]
			same, err := r.equal(value, other, comparison{literal: c.literal})
			if err != nil {
				return false, err
			}
			equal = equal && has && same
		}
		return equal, nil
	case runtime.Equal(a, b):
		return true, nil
	case kindA == kindNumber && runtime.ToFloat64(a) == runtime.ToFloat64(b): // as they are in JavaScript
		return r.choose(false, true).(bool), nil
	case !c.literal[0] && !c.literal[1] && spellsNumber(a) && spellsNumber(b) && spelledNumber(a) == spelledNumber(b):
		return r.choose(false, true).(bool), nil
	}
	return false, nil
}

func spellsNumber(value any) bool { return !math.IsNaN(spelledNumber(value)) }

// spelledNumber returns NaN for anything but text that a server could take for a number.
func spelledNumber(value any) float64 {
	text, _ := value.(string)
	f, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return math.NaN()
	}
	return f
}
