package policy

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/redact"
)

// DefaultExpiry is how long a person has to decide, unless a rule says otherwise.
const DefaultExpiry = 24 * time.Hour

func (p *Policy) setKey() (err error) {
	if p.key, err = p.getKey(); err == nil {
		_, err = redact.New(p.key, "any")
	}
	return err
}

// Secrets returns what hides the secrets of one call of a tool.
func (p *Policy) Secrets(tool string) *redact.Call {
	var names []string
	for _, l := range p.layers {
		names = append(names, l.redact...)
	}
	for _, r := range p.rulesFor(tool) {
		names = append(names, r.redact...)
	}
	key := p.key
	if p.known != nil {
		names, key = append(names, knownName), p.knownKey
	}
	s, _ := redact.New(key, names...) // Load has checked the key and the names
	c := s.ForCall()
	c.Adopt(p.known)
	return c
}

// knownName is what the values of Conceal are recorded as.
const knownName = "a secret of the server"

// Conceal has these values hidden wherever they turn up. It must come before any
// other use of p.
func (p *Policy) Conceal(values []string) {
	if len(values) == 0 {
		return
	}
	p.knownKey = p.key
	if p.key == nil {
		p.knownKey = []byte(rand.Text()) // an approval for a call that holds such a value then ends with this process
	}
	s, _ := redact.New(p.knownKey, knownName)
	data, _ := json.Marshal(map[string][]string{knownName: values}, jsontext.AllowInvalidUTF8(true))
	p.known = s.ForCall()
	p.known.Hide(data)
}

// Judge applies every rule that matches the tool. A condition that cannot be
// evaluated on this input counts against the call.
func (p *Policy) Judge(tool string, input []byte) engine.Ruling {
	rules, call := p.rulesFor(tool), &subject{tool: tool, input: input}
	ruling := engine.Ruling{Policy: p.Digest, Timeout: timeoutOf(rules)}
	var (
		held    bool
		expires time.Duration
	)
	for _, r := range rules {
		if denied, err := call.meets(r.deny); err != nil {
			ruling.Refusal = cmp.Or(ruling.Refusal, fmt.Sprintf("the policy cannot tell whether it allows these arguments (%v)", err))
		} else if denied {
			ruling.Refusal = cmp.Or(ruling.Refusal, r.reason, "the policy denies it")
		}
		asks, err := call.meets(r.approve)
		ruling.Idempotent = ruling.Idempotent || r.idempotentCall
		held, expires = held || asks || err != nil, cmp.Or(expires, r.expires)
	}
	if held {
		ruling.Approval = cmp.Or(expires, DefaultExpiry)
	}
	effect := effectOf(rules)
	ruling.ReadOnly, _ = call.meets(effect.readOnly)
	if !ruling.ReadOnly && effect.undo == nil && effect.cannotUndo != nil {
		ruling.Note = effect.whyNoUndo(call.variables().with("before", map[string]any{}))
	}
	return ruling
}

func timeoutOf(rules []*rule) (timeout time.Duration) {
	for _, r := range rules {
		timeout = cmp.Or(timeout, r.timeout)
	}
	return timeout
}

// A subject is the call that conditions are about.
type subject struct {
	tool  string
	input []byte
	vars  variables
}

func (s *subject) meets(condition *expression) (bool, error) {
	if condition == nil || condition.program == nil {
		return condition == always, nil
	}
	return condition.judges(s.variables())
}

// variables decodes the input only for a policy that looks at it.
func (s *subject) variables() variables {
	if s.vars == nil {
		s.vars = variables{"tool": s.tool, "args": arguments(s.input, false)}
	}
	return s.vars
}

func arguments(input []byte, redacted bool) any {
	if len(input) == 0 || string(input) == "null" {
		return map[string]any{}
	}
	return decodeOr(input, redacted, "the arguments are not JSON, or repeat a name")
}

// whyNoUndo returns why the call cannot be undone, or "".
func (r *rule) whyNoUndo(v variables) string {
	for _, e := range r.cannotUndo {
		if applies, err := e.when.holds(v); err != nil {
			return err.Error()
		} else if applies {
			return e.because
		}
	}
	return ""
}
