package redact

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"
)

// A class is a set of bytes.
type class uint8

const (
	alphanumeric class = 1 << iota
	inName
	// inToken has nothing with which a shell or SQL ends a word, begins another command,
	// expands something or begins a comment.
	inToken
	// endsValue ends a value without quotes in a result.
	endsValue
	inBase64
	// trigger has the bytes at which a scanner takes a closer look.
	trigger
)

var classes = func() (table [256]class) {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	for c, members := range map[class]string{
		alphanumeric: letters, inName: letters + "_-", inToken: letters + "_-.+/~%:!^?", inBase64: letters + "+/=",
		endsValue: " \t\r\n\"'`&;,()[]{}<>\\", trigger: "=:_-.'ABJ",
	} {
		for _, b := range []byte(members) {
			table[b] |= c
		}
	}
	return table
}()

func is(b byte, c class) bool { return classes[b]&c != 0 }

// A scanner finds the secrets in text, such as a command, a URL or the content of a file.
type scanner struct {
	*finder
	text  []byte
	spans []span
	// lastEnd is that of the last value without quotes. One that begins within it ends
	// there too, which keeps key=key=key= from being read again and again.
	lastEnd int
}

// inText takes text that stands under a name of this kind.
func (f *finder) inText(text []byte, k kind) []span {
	s := scanner{finder: f, text: text, spans: f.repeats(text)}
	shapes := k != position && !slices.Contains(f.Revealed, All)
	for i := 0; i < len(text); i++ {
		if !is(text[i], trigger) {
			continue
		}
		end := 0
		if text[i] == '=' || text[i] == ':' {
			end = s.assignment(i)
		} else if shapes {
			end = s.shape(i)
		}
		i = max(i, end-1)
	}
	return s.spans
}

// at returns 0 outside the text.
func (s *scanner) at(i int) byte {
	if i < 0 || i >= len(s.text) {
		return 0
	}
	return s.text[i]
}

func (s *scanner) has(i int, text string) bool {
	return i >= 0 && len(s.text)-i >= len(text) && string(s.text[i:i+len(text)]) == text
}

// run returns where the bytes of a class end, from i on.
func (s *scanner) run(i int, c class) int {
	for i < len(s.text) && is(s.text[i], c) {
		i++
	}
	return i
}

func (s *scanner) add(start, end int, label string, gone bool) {
	s.learn(s.text[start:end], label, gone)
	s.spans = append(s.spans, span{start, end, Placeholder, Note{Name: label}, gone})
}

// A spacing says how a value follows its name. After a space, a word may be a command.
type spacing int

const (
	tight  spacing = iota // name=value
	spaced                // name: value
	loose                 // --name value
)

// assignment looks at the = or : at i, and returns the end of what it has dealt with.
func (s *scanner) assignment(i int) (end int) {
	if s.has(i, "://") {
		return s.passwordInURL(i + len("://"))
	}
	name, quoted := s.nameBefore(i)
	k, label := s.kindOf(name, nil)
	if k < vague || k == vague && len(s.Earlier) == 0 || s.has(i, "==") || s.has(i, "::") {
		return 0
	}
	start := i + 1
	if s.has(i, "=>") || s.has(i, ":=") {
		start++
	}
	space := tight
	for s.at(start) == ' ' || s.at(start) == '\t' {
		start, space = start+1, spaced
	}
	if space == spaced && s.text[i] == '=' && s.at(i-1) != ' ' && !quoted { // in a shell, PASSWORD= reboot runs a command
		return 0
	}
	return s.value(start, k, label, space)
}

func (s *scanner) nameBefore(end int) (name []byte, quoted bool) {
	for spaces := 0; s.at(end-1) == ' ' && spaces < 32; spaces++ {
		end--
	}
	start, quote := end, s.at(end-1)
	if quote != '"' && quote != '\'' {
		for end-start < maxName && is(s.at(start-1), inName) {
			start--
		}
		return s.text[start:end], false
	}
	for end--; s.at(end-1) == '\\' && start-end < 16; {
		end--
	}
	from := max(0, end-maxName)
	return s.text[from+1+bytes.LastIndexByte(s.text[from:end], quote) : end], true
}

// value hides the value at i, if it is one, and returns its end.
func (s *scanner) value(i int, k kind, label string, space spacing) (end int) {
	var quote byte
	opening := i
	for s.at(opening) == '\\' && opening-i < 16 {
		opening++
	}
	if s.at(opening) == '"' || s.at(opening) == '\'' {
		i, quote = opening+1, s.at(opening)
	}
	if k == cookies {
		return s.cookies(i, label)
	} else if n := schemeLength(s.text[i:]); n > 0 {
		i, space = i+n, loose
	}
	end = s.lastEnd
	if i >= end || quote != 0 {
		end = s.valueEnd(i, quote)
	}
	if quote == 0 {
		s.lastEnd = end
	}
	if word := s.text[i:end]; k == vague && !s.wasCredential(word) || !s.isValue(word, end, quote != 0, space) {
		return 0
	}
	s.addValue(i, end, label, k == named)
	return end
}

// addValue leaves in an input the characters that could mean something to a shell.
func (s *scanner) addValue(start, end int, label string, gone bool) {
	if !s.inInput {
		s.add(start, end, label, gone)
		return
	}
	s.learn(s.text[start:end], label, gone)
	for part := range bytes.FieldsFuncSeq(s.text[start:end], func(r rune) bool { return r < utf8.RuneSelf && isShownPunctuation(byte(r)) }) {
		start += bytes.Index(s.text[start:end], part)
		s.spans = append(s.spans, span{start, start + len(part), Placeholder, Note{Name: label}, gone})
		start += len(part)
	}
}

func isShownPunctuation(b byte) bool { return b == '#' || b == '$' || b == '*' || b == '@' }

// maxQuoted bounds the search for a closing quote.
const maxQuoted = 1 << 10

func (s *scanner) valueEnd(i int, quote byte) (end int) {
	if s.inInput {
		return s.tokenEnd(i)
	}
	for end = i; quote != 0 && end < min(len(s.text), i+maxQuoted) && s.text[end] != '\n'; end++ {
		if s.text[end] == quote && (s.at(end-1) != '\\' || s.at(i-2) == '\\') {
			return i + len(bytes.TrimRight(s.text[i:end], `\`))
		}
	}
	for end = i; end < len(s.text) && !is(s.text[end], endsValue); {
		end++
	}
	return end
}

// tokenEnd returns where a value ends in text that an agent has written. Its quotes prove
// nothing, since the one before it may be a closing one.
func (s *scanner) tokenEnd(start int) (end int) {
	inURL := s.at(start-1) == ' ' || s.isParameter(start) // where -- begins no comment
	for end = start; end < len(s.text); {
		r, size := utf8.DecodeRune(s.text[end:])
		switch {
		case s.has(end, "/*"), s.has(end, ".."), s.has(end, "--") && (!inURL || end-start < 16 && !is(s.at(end+2), alphanumeric)):
			return end
		case r == '@' && s.isHost(end+1), r == '$' && (end == start || !is(s.at(end+1), inToken) && s.at(end+1) != '$' && s.at(end+1) > '\'' || s.has(end, "$IFS")):
			return end
		case r == '=': // as base64 ends
			for s.at(end) == '=' && end > start && !is(s.at(end+1), inToken) {
				end++
			}
			return end
		case r < utf8.RuneSelf && !is(byte(r), inToken) && !isShownPunctuation(byte(r)), r >= utf8.RuneSelf && !unicode.IsLetter(r):
			return end
		}
		end += size
	}
	return end
}

// isParameter reports whether the value at i is that of a URL's parameter.
func (s *scanner) isParameter(i int) bool {
	name, _ := s.nameBefore(max(0, i-1))
	before := s.at(i - 2 - len(name))
	return before == '?' || before == '&'
}

func (s *scanner) isHost(i int) bool {
	after := s.run(i, inName)
	return s.at(after) == ':' || s.at(after) == '/' || s.at(after) == '.' && is(s.at(after+1), alphanumeric)
}

var notValues = []string{"true", "false", "null", "nil", "none", "undefined", "str", "string", "required", "optional"}

// isValue tells a secret from code that computes one, from prose, and from a command.
func (s *scanner) isValue(word []byte, end int, quoted bool, space spacing) bool {
	next := s.at(end)
	switch {
	case len(bytes.Trim(word, "#$*@.?")) == 0, word[0] == '$', string(word) == Placeholder, word[0] == '-' && space != tight:
		return false
	case !quoted && (next == '(' || next == '['):
		return false
	case !quoted && slices.ContainsFunc(notValues, func(w string) bool { return bytes.EqualFold(word, []byte(w)) }):
		return false
	case space == tight, quoted && (!s.inInput || next != ' ' && space == spaced), looksRandom(word):
		return true
	}
	return space == spaced && bytes.IndexByte([]byte("\x00\r\n\"'\\"), next) >= 0 && word[0] != '/' && word[0] != '.'
}

// looksRandom is false of a word, of a path and of the name of a program.
func looksRandom(word []byte) bool {
	mixedCase := bytes.ContainsFunc(word[1:], unicode.IsUpper) && bytes.ContainsFunc(word, unicode.IsLower)
	isPath := (word[0] == '/' || word[0] == '.' || word[0] == '~') && !mixedCase
	return !isPath && (len(word) >= minRepeat && bytes.ContainsAny(word, "0123456789") || len(word) >= 12 && mixedCase)
}

// schemeLength returns that of a word such as "Bearer ", with which the value of a header may begin.
func schemeLength(value []byte) int {
	for _, scheme := range []string{"bearer ", "basic ", "token ", "bot ", "apikey "} {
		if len(value) > len(scheme) && bytes.EqualFold(value[:len(scheme)], []byte(scheme)) {
			return len(scheme)
		}
	}
	return 0
}

// cookies hides the value of each pair in a list such as "a=1; b=2".
func (s *scanner) cookies(i int, label string) (end int) {
	for {
		equals := s.run(i, inName)
		if s.at(equals) == '.' { // as in connect.sid
			equals = s.run(equals+1, inName)
		}
		if equals == i || s.at(equals) != '=' {
			return end
		}
		end = s.valueEnd(equals+1, 0)
		if end-equals > minWithinWord { // shorter ones are settings, such as Path=/
			s.addValue(equals+1, end, label, false)
		}
		if !s.has(end, "; ") {
			return end
		}
		i = end + len("; ")
	}
}

// passwordInURL looks at the part of a URL that begins at i, after its scheme.
func (s *scanner) passwordInURL(i int) (end int) {
	rest := s.text[i:min(len(s.text), i+maxQuoted)]
	if n := bytes.IndexAny(rest, "/?# \t\r\n\"\\"); n >= 0 {
		rest = rest[:n]
	}
	colon, at := bytes.IndexByte(rest, ':'), bytes.LastIndexByte(rest, '@')
	if colon < 0 || at < colon || s.reveals([]byte("password")) {
		return 0
	}
	start, end := i+colon+1, i+at
	if s.inInput {
		end = min(end, s.tokenEnd(start))
	}
	if end <= start || s.text[start] == '$' || s.has(start, Placeholder) {
		return 0
	}
	s.addValue(start, end, "password", false)
	return end
}
