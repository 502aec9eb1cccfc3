package runner

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// A recordedError stands in a replay for a tool's error, so that [errors.Is] and
// [errors.As] lead a body down the same branch.
type recordedError struct {
	message string
	causes  []cause           // nil if only the message is recorded
	lost    func(what string) // is told of a type that was there, and cannot be made again
}

func newRecordedError(message string, causes []byte) *recordedError {
	e := &recordedError{message: message, lost: func(string) {}}
	_ = json.Unmarshal(causes, &e.causes) // without them it matches by its message
	return e
}

func (e *recordedError) Error() string { return e.message }

func (e *recordedError) messageOf(c cause) string { return *cmp.Or(c.Message, &e.message) }

func (e *recordedError) says(c cause, message string) bool {
	if c.Digest != "" {
		return c.Digest == digestOf(message)
	}
	return e.messageOf(c) == message
}

// A networkError answers for an error that a body knows only as a [net.Error], or by one of its methods.
type networkError struct {
	message            string
	timeout, temporary bool
}

func (n networkError) Error() string   { return n.message }
func (n networkError) Timeout() bool   { return n.timeout }
func (n networkError) Temporary() bool { return n.temporary }

func (e *recordedError) Is(target error) bool {
	own, name := isOwn(target), reflect.TypeOf(target).String()
	if own {
		name = ownType
	}
	byMessage := e.causes == nil
	for _, c := range e.causes {
		if c.Type == name && e.says(c, target.Error()) {
			return target != ErrSuspended // or the saga could never go on
		}
		byMessage = byMessage || slices.Contains(c.Methods, "Is")
	}
	return byMessage && !own && strings.Contains(": "+e.message+": ", ": "+target.Error()+": ")
}

func (e *recordedError) As(target any) bool {
	wanted := reflect.ValueOf(target).Elem()
	for i, c := range e.causes {
		if c.Type == wanted.Type().String() && e.restore(i, wanted) {
			return true
		} else if standIn := reflect.ValueOf(networkError{e.messageOf(c), c.Timeout, c.Temporary}); implements(c, wanted.Type()) && standIn.Type().Implements(wanted.Type()) {
			wanted.Set(standIn)
			return true
		} else if c.Type == wanted.Type().String() || implements(c, wanted.Type()) {
			e.lost(wanted.Type().String())
			break
		}
	}
	return false
}

func implements(c cause, t reflect.Type) bool {
	if t.Kind() != reflect.Interface {
		return false
	}
	for method := range t.Methods() {
		if !slices.Contains(c.Methods, method.Name) {
			return false
		}
	}
	return true
}

// restore sets into to the error of cause i, if that has its old message again.
func (e *recordedError) restore(i int, into reflect.Value) (ok bool) {
	c := e.causes[i]
	defer func() { _ = recover() }() // Error may use a field that was not recorded
	restored := reflect.New(into.Type()).Elem()
	if into.Kind() == reflect.Pointer {
		restored = reflect.New(into.Type().Elem())
	}
	for field, v := range fieldsOf(reflect.Indirect(restored)) {
		encoded, recorded := c.Fields[field.Name]
		destination := v.Addr().Interface()
		if recorded && field.Type == errorType {
			inner := &recordedError{lost: e.lost}
			for _, other := range e.causes[i+1:] {
				other.Message = new(e.messageOf(other))
				inner.causes = append(inner.causes, other)
			}
			v.Set(reflect.ValueOf(inner))
			destination = &inner.message
		}
		if recorded && json.Unmarshal(encoded, destination) != nil {
			return false
		}
	}
	if !e.says(c, restored.Interface().(error).Error()) {
		return false
	}
	into.Set(restored)
	return true
}
