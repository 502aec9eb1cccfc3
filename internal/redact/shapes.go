package redact

import (
	"bytes"
	"unicode"
)

// A tokenShape is how the tokens of one service begin.
type tokenShape struct {
	prefix, label string
	rest          class
	minRest       int
}

// tokenShapes are listed by the first trigger in their prefix.
var tokenShapes = func() (byTrigger [128][]tokenShape) {
	for _, shape := range []tokenShape{
		{"ghp_", "GitHub token", alphanumeric, 30}, {"gho_", "GitHub token", alphanumeric, 30}, {"ghu_", "GitHub token", alphanumeric, 30},
		{"ghs_", "GitHub token", alphanumeric, 30}, {"ghr_", "GitHub token", alphanumeric, 30}, {"github_pat_", "GitHub token", inName, 30},
		{"glpat-", "GitLab token", inName, 20}, {"npm_", "npm token", alphanumeric, 36}, {"pypi-AgE", "PyPI token", inName, 40},
		{"hf_", "Hugging Face token", alphanumeric, 30}, {"sk-", "API key", inName, 20},
		{"sk_live_", "Stripe key", alphanumeric, 16}, {"sk_test_", "Stripe key", alphanumeric, 16},
		{"rk_live_", "Stripe key", alphanumeric, 16}, {"whsec_", "webhook secret", inBase64, 24},
		{"xoxb-", "Slack token", inName, 20}, {"xoxp-", "Slack token", inName, 20}, {"xoxa-", "Slack token", inName, 20}, {"xapp-", "Slack token", inName, 20},
		{"sagalog_", "sagalog token", alphanumeric, 26}, {"AKIA", "AWS key", alphanumeric, 16}, {"AIza", "Google key", inName, 35}, {"ya29.", "Google token", inName, 30},
	} {
		b := shape.prefix[shape.triggerAt()]
		byTrigger[b] = append(byTrigger[b], shape)
	}
	return byTrigger
}()

func (t tokenShape) triggerAt() (i int) {
	for !is(t.prefix[i], trigger) {
		i++
	}
	return i
}

// shape looks at the trigger at i for a secret that no name comes with, and returns the end of one that it has hidden.
func (s *scanner) shape(i int) (end int) {
	switch b, before := s.text[i], s.at(i-1); {
	case b == '.' && before != '9':
		return 0
	case b == '\'':
		return s.sqlPassword(i)
	case b == 'J':
		return s.webToken(i - len("ey"))
	case b == 'B' && s.has(i, "Bearer ") && !s.reveals([]byte("authorization")):
		return s.value(i, credential, "authorization", loose)
	case b == '-' && s.has(i, "-----BEGIN "):
		return s.privateKey(i)
	case b == '-' && before == ' ':
		return s.flag(i)
	}
	for _, shape := range tokenShapes[s.text[i]] {
		start := i - shape.triggerAt()
		if !s.has(start, shape.prefix) || is(s.at(start-1), inName) {
			continue
		}
		end = s.run(start+len(shape.prefix), shape.rest)
		// A name such as sk-learn-examples-for-beginners has neither digits nor capitals.
		rest := s.text[start+len(shape.prefix) : end]
		if len(rest) >= shape.minRest && (shape.rest == alphanumeric || looksRandom(rest)) {
			return s.addShape(start, end, shape.label)
		}
	}
	return 0
}

func (s *scanner) addShape(start, end int, label string) int {
	if !s.reveals(fold(nil, []byte(label))) {
		s.add(start, end, label, false)
	}
	return end
}

// flag looks at --password VALUE, and at curl's -u NAME:PASSWORD.
func (s *scanner) flag(i int) (end int) {
	end = s.run(i, inName)
	name := s.text[i:end]
	if s.at(end) != ' ' {
		return 0
	} else if string(name) == "-u" || string(name) == "--user" {
		user := end + 1
		if s.at(user) == '"' || s.at(user) == '\'' {
			user++
		}
		rest := s.text[user:min(len(s.text), user+maxName)]
		colon := bytes.IndexAny(rest, ": /\n")
		// Other programs take a user and a group, as two numbers or two words.
		if colon < 0 || rest[colon] != ':' || !bytes.Contains(s.text[max(0, i-maxQuoted):i], []byte("curl")) || s.reveals([]byte("password")) {
			return 0
		}
		return s.value(user+colon+1, credential, "password", tight)
	}
	k, label := s.kindOf(bytes.TrimLeft(name, "-"), nil)
	if k < vague || k == cookies || !s.has(i, "--") {
		return 0
	}
	return s.value(end+1, k, label, loose)
}

// sqlPassword looks at the quote at i for PASSWORD 'x' and IDENTIFIED BY 'x'.
func (s *scanner) sqlPassword(i int) (end int) {
	for _, words := range []string{" password ", " identified by "} {
		if s.at(i-1) == ' ' && i >= len(words) && bytes.EqualFold(s.text[i-len(words):i], []byte(words)) && !s.reveals([]byte("password")) {
			return s.value(i, credential, "password", spaced)
		}
	}
	return 0
}

// webToken looks for a JWT: two JSON objects and a signature, in base64.
func (s *scanner) webToken(start int) (end int) {
	if !s.has(start, "eyJ") || is(s.at(start-1), inName) {
		return 0
	}
	claims := s.run(start, inName)
	if !s.has(claims, ".eyJ") {
		return 0
	}
	signature := s.run(claims+1, inName)
	if s.at(signature) != '.' {
		return 0
	}
	return s.addShape(start, s.run(signature+1, inName), "JWT")
}

// minKeyLine is less than the width of any format for keys.
const minKeyLine = 60

// privateKey hides the lines of base64 after the heading at i. In an input they must not pass for commands.
func (s *scanner) privateKey(i int) (end int) {
	heading, _, _ := bytes.Cut(s.text[i+len("-----"):min(len(s.text), i+maxName)], []byte("-----"))
	if !bytes.Contains(heading, []byte("PRIVATE KEY")) {
		return 0
	}
	start := s.afterLineBreaks(min(len(s.text), i+len(heading)+2*len("-----")))
	for next := start; ; next = s.afterLineBreaks(end) {
		line := s.text[next:s.run(next, inBase64)]
		last := len(line) < minKeyLine
		mayBeCommand := bytes.Contains(line, []byte("////")) || last && (!bytes.ContainsFunc(line, unicode.IsUpper) || !s.has(s.afterLineBreaks(next+len(line)), "-----END"))
		if len(line) == 0 || mayBeCommand && s.inInput {
			break
		}
		end = next + len(line)
		if last && s.inInput {
			break
		}
	}
	if end == 0 {
		return 0
	}
	return s.addShape(start, end, "private key")
}

// afterLineBreaks also passes indentation, and breaks that are written as escapes.
func (s *scanner) afterLineBreaks(i int) int {
	for {
		switch {
		case s.has(i, `\n`), s.has(i, `\r`):
			i += 2
		case s.at(i) == '\n', s.at(i) == '\r', s.at(i) == ' ', s.at(i) == '\t':
			i++
		default:
			return i
		}
	}
}
