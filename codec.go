package sagalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/sagalog/sagalog/internal/text"
)

// A codec turns a value into the bytes that are recorded, and back.
type codec[T any] struct {
	encode func(T) ([]byte, error)
	decode func([]byte) (T, error)
}

var textCodec = codec[string]{
	encode: func(text string) ([]byte, error) { return append([]byte{}, text...), nil },
	decode: func(b []byte) (string, error) { return string(b), nil },
}

func jsonCodec[T any]() codec[T] { return codec[T]{encodeJSON[T], decodeJSON[T]} }

func encodeJSON[T any](v T) (_ []byte, err error) {
	defer func() {
		if p := recover(); p != nil { // in a MarshalJSON; the outcome must be recorded all the same
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	line, err := text.JSONLine(v)
	if err != nil {
		return nil, err
	}
	b := line[:len(line)-1]
	// The encoder writes this for a byte that is not UTF-8. An undo would then be
	// handed another name than the call had.
	if mark := []byte(`\ufffd`); bytes.Contains(b, mark) && bytes.Contains(bytes.ReplaceAll(b, []byte(`\\`), nil), mark) {
		if back, err := decodeJSON[T](b); err != nil || !reflect.DeepEqual(back, v) {
			return nil, errors.New("a string is not UTF-8; use []byte for it")
		}
	}
	return b, nil
}

func decodeJSON[T any](b []byte) (v T, err error) {
	if err = json.Unmarshal(b, &v); err != nil || !bytes.ContainsAny(b, "0123456789") {
		return v, err
	}
	// A number in an interface becomes a float64, which would change a large integer.
	var exact T
	decoder := json.NewDecoder(bytes.NewReader(b))
	decoder.UseNumber()
	if err = decoder.Decode(&exact); err != nil || reflect.DeepEqual(exact, v) {
		return v, err
	}
	rounded, _ := json.Marshal(v)
	if unrounded, _ := json.Marshal(exact); !bytes.Equal(rounded, unrounded) {
		return exact, nil
	}
	return v, nil
}
