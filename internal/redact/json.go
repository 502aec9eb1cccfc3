package redact

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sagalog/sagalog/internal/text"
)

// maxQuoting is how deep JSON is followed into strings that hold JSON.
const maxQuoting = 4

// A finder finds the secrets in one value.
type finder struct {
	*Call
	inInput bool
	quoting int // how many strings the JSON at hand lies within
}

// find takes data for text unless it is one JSON value.
func (f *finder) find(data []byte) []span {
	if spans, isJSON := f.inJSON(data); isJSON {
		return spans
	}
	return f.inText(data, ordinary)
}

// A walk goes through one JSON value.
type walk struct {
	*finder
	input   bytes.Buffer
	decoder jsontext.Decoder
	spans   []span
	decoded []byte // the string at hand, if it has escapes
}

var walks = sync.Pool{New: func() any { return new(walk) }}

func (f *finder) inJSON(data []byte) (_ []span, isJSON bool) {
	w := walks.Get().(*walk)
	w.finder, w.input, w.spans = f, *bytes.NewBuffer(data), nil
	w.decoder.Reset(&w.input, text.AnyJSON)
	if w.value(ordinary, "") {
		_, err := w.decoder.ReadToken()
		isJSON = errors.Is(err, io.EOF)
	}
	spans := w.spans
	if len(data) < 64<<10 { // the pool must not keep a large value alive
		walks.Put(w)
	}
	return spans, isJSON
}

// value reads the next value, which stands under a name of this kind.
func (w *walk) value(k kind, label string) (ok bool) {
	next := w.decoder.PeekKind()
	if k != named && (next == '{' || next == '[') {
		return w.container(next, k, label)
	}
	raw, err := w.decoder.ReadValue()
	switch {
	case err != nil:
		return false
	case string(raw) == "null", string(raw) == `""`, string(raw) == `"`+Placeholder+`"`:
		// An empty value hides nothing, and a typed input has one for each secret that is not set.
	case k == named:
		w.learnAll(raw, label)
		w.addWhole(raw, label, true)
	case next == '"':
		w.inString(raw, k, label)
	case next == '0' && k == credential:
		w.learn(raw, label, false)
		w.addWhole(raw, label, false)
	case next == '0' && !w.inInput:
		if v, gone := w.repeated(raw); v != nil {
			w.addWhole(raw, v.name, gone)
		}
	}
	return true
}

func (w *walk) container(open jsontext.Kind, k kind, label string) (ok bool) {
	if _, err := w.decoder.ReadToken(); err != nil {
		return false
	}
	// The strings of a list stand under its name, as the values of a header do.
	for next := w.decoder.PeekKind(); next != '}' && next != ']'; next = w.decoder.PeekKind() {
		if open == '{' {
			name, err := w.decoder.ReadValue()
			if err != nil {
				return false
			}
			k, label = w.kindOf(w.unquote(name), w.pointer)
			if !w.inInput && len(name) > 16 { // a long name may be a secret itself
				w.inString(name, ordinary, "")
			}
		}
		if !w.value(k, label) {
			return false
		}
	}
	_, err := w.decoder.ReadToken()
	return err == nil
}

func (w *walk) pointer() string { return string(w.decoder.StackPointer()) }

// where is asked only for the first secrets, as a deep pointer takes long to make. In a
// result it could repeat a secret that is a member's name.
func (w *walk) where() string {
	if len(w.spans) >= maxNotes || !w.inInput {
		return ""
	}
	pointer := w.pointer()
	return strings.ToValidUTF8(pointer[max(0, len(pointer)-2*maxName):], "")
}

// unquote returns text that is valid until the next call.
func (w *walk) unquote(raw []byte) []byte {
	raw = raw[1 : len(raw)-1]
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw
	}
	w.decoded = backslashes.decode(w.decoded[:0], raw)
	return w.decoded
}

// addWhole hides the value that was read last.
func (w *walk) addWhole(raw []byte, label string, gone bool) {
	end := int(w.decoder.InputOffset())
	w.spans = append(w.spans, span{end - len(raw), end, `"` + Placeholder + `"`, Note{label, w.where()}, gone})
}

// inString looks into the string that was read last.
func (w *walk) inString(raw []byte, k kind, label string) {
	content := w.unquote(raw)
	if k == vague && w.wasCredential(content) {
		k = credential
	}
	var spans []span
	if k >= credential && (!w.inInput || !mayBeCommand(content)) {
		w.learn(content, label, false)
		spans = append(w.repeats(content), span{0, len(content), Placeholder, Note{Name: label}, false})
	} else {
		spans = w.inContent(content, k, label)
	}
	if len(spans) == 0 {
		return
	}
	spans, where := merge(spans), w.where()
	backslashes.locate(raw[1:len(raw)-1], spans)
	start := int(w.decoder.InputOffset()) - len(raw) + 1
	for _, s := range spans {
		s.start, s.end, s.Where = start+s.start, start+s.end, where+s.Where
		s.with = quoteEscaper.Replace(s.with)
		w.spans = append(w.spans, s)
	}
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (w *walk) inContent(content []byte, k kind, label string) []span {
	trimmed := bytes.TrimLeft(content, " \t\r\n")
	if len(trimmed) > 0 && (trimmed[0] == '{' || trimmed[0] == '[') && w.quoting < maxQuoting && (!w.inInput || !canLeaveQuotes(content)) {
		inner := finder{w.Call, w.inInput, w.quoting + 1}
		if spans, isJSON := inner.inJSON(content); isJSON {
			return spans
		}
	}
	spans := w.inText(content, k)
	if k >= credential {
		s := scanner{finder: w.finder, text: content, spans: spans}
		s.value(0, k, label, tight)
		return s.spans
	}
	return spans
}

// canLeaveQuotes reports whether a shell or a database might take a string of this JSON for code.
func canLeaveQuotes(content []byte) bool {
	return bytes.ContainsAny(content, "'`") || bytes.Contains(content, []byte("$(")) || bytes.Contains(content, []byte("${"))
}

var separatorsOfCommands = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("[;|`\n]|&&|\\$\\(") })

// mayBeCommand tells a line of code from a passphrase, which has no punctuation of that
// sort, and from a generated password, which has no spaces.
func mayBeCommand(content []byte) bool {
	content = bytes.TrimSpace(content)
	return (bytes.ContainsAny(content, " \t\n") || bytes.Contains(content, []byte("IFS"))) && separatorsOfCommands().Match(content)
}

// learnAll remembers each string and number within a named member.
func (w *walk) learnAll(raw []byte, label string) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), text.AnyJSON)
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return
		}
		within, n := decoder.StackIndex(decoder.StackDepth())
		if isName := within == '{' && n%2 == 1; !isName && (token.Kind() == '"' || token.Kind() == '0') {
			w.learn([]byte(token.String()), label, true)
		}
	}
}
