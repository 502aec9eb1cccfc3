package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sagalog/sagalog/internal/limit"
	"github.com/sagalog/sagalog/internal/redact"
)

// hidden stands for a value that was redacted, in whole or in part. An
// expression can do nothing with it, and no call can carry it.
type hidden struct{}

var errHidden = errors.New("it needs a value that was redacted")

func (hidden) MarshalJSON() ([]byte, error) { return nil, errHidden }

// A hugeNumber fits neither an int nor a float64 without loss. It can be passed
// on, and not computed with.
type hugeNumber struct{ digits string }

func (n hugeNumber) MarshalJSON() ([]byte, error) { return []byte(n.digits), nil }

// decode reads JSON for expressions. It refuses a repeated name, of which two
// readers may keep different values.
func decode(data []byte, redacted bool, options ...jsontext.Options) (any, error) {
	if err := limit.CheckTree(data); err != nil {
		return nil, err
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(data), append(options, jsontext.AllowInvalidUTF8(true))...)
	value, err := decodeValue(d, redacted)
	if err != nil {
		return nil, err
	} else if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more follows the JSON value")
	}
	return value, nil
}

func decodeValue(d *jsontext.Decoder, redacted bool) (any, error) {
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '"':
		text := token.String()
		if redacted && strings.Contains(text, redact.Placeholder) {
			return hidden{}, nil
		}
		return text, nil
	case '0':
		return number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	case '[':
		list := []any{}
		for d.PeekKind() != ']' {
			item, err := decodeValue(d, redacted)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		_, err = d.ReadToken()
		return list, err
	case '{':
		object := map[string]any{}
		for d.PeekKind() != '}' {
			token, err = d.ReadToken()
			if err != nil {
				return nil, err
			}
			name := token.String()
			object[name], err = decodeValue(d, redacted)
			if err != nil {
				return nil, err
			}
		}
		_, err = d.ReadToken()
		return object, err
	}
	return nil, nil
}

func number(digits string) any {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	if f, _ := strconv.ParseFloat(digits, 64); !math.IsInf(f, 0) && strings.ContainsAny(digits, ".eE") {
		return f
	}
	return hugeNumber{digits}
}

// encode writes the same bytes for the same value. It refuses text that is not
// UTF-8, which would arrive damaged.
func encode(value any) ([]byte, error) {
	data, err := json.Marshal(value, json.Deterministic(true))
	if errors.Is(err, errHidden) {
		err = errHidden
	}
	return data, err
}

// decodeOr returns the decoded value, or else problem as an error value, which
// fails only an expression that uses it.
func decodeOr(data []byte, redacted bool, problem string) any {
	value, err := decode(data, redacted)
	if errors.Is(err, limit.ErrTooDeep) || errors.Is(err, limit.ErrTooManyValues) {
		return fmt.Errorf("the JSON is not decoded: %w", err)
	} else if err != nil {
		return errors.New(problem)
	}
	return value
}

var replyMembers = []string{"text", "data", "content"}

// reply turns the result of an MCP tool into the variable result or read.
func reply(result []byte, redacted bool) any {
	value := decodeOr(result, redacted, "the result of the call is not recorded, or is ambiguous JSON")
	object, ok := value.(map[string]any)
	if !ok {
		return value
	}
	var texts []string
	blocks, _ := object["content"].([]any)
	r := map[string]any{"content": blocks, "data": object["structuredContent"]}
	for _, block := range blocks {
		members, _ := block.(map[string]any)
		switch text := members["text"].(type) {
		case string:
			texts = append(texts, text)
		case hidden:
			r["text"] = text
		}
	}
	text := strings.Join(texts, "\n")
	switch {
	case r["text"] == nil:
		r["text"] = text
		if r["data"] == nil {
			r["data"], _ = decode([]byte(text), false) // most text is not JSON
		}
	case r["data"] == nil:
		// The text holds a secret. If it is JSON, its other members can still be used.
		r["data"] = hidden{}
		if plain, ok := reply(result, false).(map[string]any); ok {
			if data, err := decode([]byte(plain["text"].(string)), true); err == nil {
				r["data"] = data
			}
		}
	}
	return r
}
