// Package redact hides named secrets in what is about to be recorded. All other
// bytes stay as they are.
package redact

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sagalog/sagalog/internal/text"
)

// Placeholder stands where a secret was.
const Placeholder = "[redacted]"

const (
	// MinKey is the least length of a key, in bytes.
	MinKey = 16
	// A shorter value is not looked for elsewhere: it would be found everywhere.
	minEcho = 4
	// How deep JSON is followed into strings that hold JSON.
	maxQuoting = 4
)

// Secrets are the names of the members to hide. A nil *Secrets hides nothing.
type Secrets struct {
	key   []byte
	names map[string]string // by their folded form
}

// New returns nil if there are no names. A name matches in any case, and with or
// without _ and -. The key must be the same in every process, and be kept
// outside the database.
func New(key []byte, names ...string) (*Secrets, error) {
	if len(names) == 0 {
		return nil, nil
	}
	if len(key) < MinKey {
		return nil, fmt.Errorf("the key for secrets has %d bytes, and needs at least %d random ones", len(key), MinKey)
	}
	s := &Secrets{bytes.Clone(key), map[string]string{}}
	for _, name := range names {
		if fold(name) == "" {
			return nil, fmt.Errorf("%q is not the name of a secret", name)
		}
		s.names[fold(name)] = name
	}
	return s, nil
}

var separators = strings.NewReplacer("_", "", "-", "")

func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

// A Call hides the secrets of one call. It remembers their values, and hides
// those too wherever they turn up again. It is not safe for concurrent use.
type Call struct {
	secrets *Secrets
	values  map[string]string // the name under which each was found
}

// ForCall begins a call.
func (s *Secrets) ForCall() *Call { return &Call{secrets: s} }

// With makes c hide the members that s names too, and returns c. If both have a
// key, that of c counts.
func (c *Call) With(s *Secrets) *Call {
	if c.secrets == nil {
		c.secrets = s
	} else if s != nil {
		c.secrets = &Secrets{c.secrets.key, maps.Clone(c.secrets.names)}
		maps.Copy(c.secrets.names, s.names)
	}
	return c
}

// HasValues reports whether c has found the value of a secret.
func (c *Call) HasValues() bool { return len(c.values) > 0 }

// Key returns the key that came with the names of the secrets.
func (c *Call) Key() []byte { return c.secrets.key }

// MAC identifies an input in which a secret was found. A plain digest would give a PIN away.
func MAC(key, data []byte) string {
	h := hmac.New(sha256.New, key)
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}

// Hide returns data, which may be JSON or any text, with Placeholder for each secret,
// and the names of those that it found. If it found none, it returns data itself.
func (c *Call) Hide(data []byte) (hidden []byte, names []string) {
	if c.secrets == nil && c.values == nil {
		return data, nil
	}
	found := map[string]bool{}
	hidden = data
	if c.secrets != nil {
		hidden = c.hideNamed(data, maxQuoting, found)
	}
	if len(c.values) > 0 {
		hidden = c.hideEchoes(hidden, found)
	}
	if len(found) == 0 {
		return data, nil
	}
	return hidden, slices.Sorted(maps.Keys(found))
}

// Adopt makes c hide the values that other, which may be nil, has found.
func (c *Call) Adopt(other *Call) {
	if other == nil || other.values == nil {
		return
	} else if c.values == nil {
		c.values = map[string]string{}
	}
	maps.Copy(c.values, other.values)
}

// Text is Hide for a message.
func (c *Call) Text(message string) string {
	hidden, _ := c.Hide([]byte(message))
	return string(hidden)
}

// Blank puts null in the place of each Placeholder, so that a value of any type decodes.
func Blank(hidden []byte) []byte {
	return bytes.ReplaceAll(hidden, []byte(`"`+Placeholder+`"`), []byte("null"))
}

// A member in text that is not JSON, such as an error that quotes half a request.
var looseMember = regexp.MustCompile(`["']([\pL\pN _-]{1,128})\\*["']\s*:`)

func (c *Call) hideNamed(data []byte, quoting int, found map[string]bool) []byte {
	if quoting > 0 {
		hidden, isJSON := rewrite(data, func(name string, value []byte) bool {
			secret, ok := c.secrets.names[fold(name)]
			if ok && value != nil {
				found[secret] = true
				c.learn(secret, value)
			}
			return ok
		}, func(text string, isString bool) string {
			if !isString || !strings.Contains(text, ":") {
				return text
			}
			return string(c.hideNamed([]byte(text), quoting-1, found))
		})
		if isJSON {
			return hidden
		}
	}
	// In text that is not JSON the end of a value is unknown, so all that follows its name is hidden.
	for rest := data; ; {
		at := looseMember.FindSubmatchIndex(rest)
		if at == nil {
			return data
		}
		if secret, ok := c.secrets.names[fold(string(rest[at[2]:at[3]]))]; ok {
			found[secret] = true
			return slices.Concat(data[:len(data)-len(rest)+at[1]], []byte(Placeholder))
		}
		rest = rest[at[1]:]
	}
}

func (c *Call) learn(secret string, value []byte) {
	if c.values == nil {
		c.values = map[string]string{}
	}
	rewrite(value, nil, func(text string, _ bool) string {
		if len(text) >= minEcho && !strings.Contains(Placeholder, text) {
			c.values[text] = secret
			quoted := quote(text)
			c.values[string(quoted[1:len(quoted)-1])] = secret // as in JSON within a string
		}
		return text
	})
}

func (c *Call) hideEchoes(data []byte, found map[string]bool) []byte {
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(c.values), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		pairs = append(pairs, value, Placeholder)
	}
	echoes := strings.NewReplacer(pairs...)
	hide := func(text string, isString bool) string {
		if isString || c.values[text] != "" {
			return echoes.Replace(text)
		}
		return text
	}
	hidden, isJSON := rewrite(data, nil, hide)
	if !isJSON {
		hidden = []byte(hide(string(data), true))
	}
	if len(found) == 0 && !bytes.Equal(hidden, data) {
		for _, secret := range c.values {
			found[secret] = true
		}
	}
	return hidden
}

func quote(text string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, text) // it writes U+FFFD for the bytes that it complains of
	return quoted
}

// rewrite walks one JSON value. It replaces with Placeholder each member that isSecret
// picks by name, and then shows it the value. It replaces each other string
// value and number with what edit makes of it.
func rewrite(data []byte, isSecret func(name string, value []byte) bool, edit func(text string, isString bool) string) (out []byte, isJSON bool) {
	if !jsontext.Value(data).IsValid(text.AnyJSON) {
		return nil, false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), text.AnyJSON)
	copied := 0
	replace := func(value []byte, with string) {
		end := int(decoder.InputOffset())
		out = append(append(out, data[copied:end-len(value)]...), quote(with)...)
		copied = end
	}
	for {
		kind := decoder.PeekKind()
		if kind != '"' && kind != '0' {
			if _, err := decoder.ReadToken(); err != nil {
				return append(out, data[copied:]...), errors.Is(err, io.EOF)
			}
			continue
		}
		value, _ := decoder.ReadValue() // the whole is valid
		text := string(value)
		if kind == '"' {
			unquoted, _ := jsontext.AppendUnquote(nil, value)
			text = string(unquoted)
		}
		if within, n := decoder.StackIndex(decoder.StackDepth()); within != '{' || n%2 == 0 {
			if edited := edit(text, kind == '"'); edited != text {
				replace(value, edited)
			}
		} else if isSecret != nil && isSecret(text, nil) {
			// An empty value hides nothing, and a typed input has one for each secret that is not set.
			value, _ = decoder.ReadValue()
			if string(value) != "null" && string(value) != `""` {
				isSecret(text, value)
				replace(value, Placeholder)
			}
		}
	}
}
