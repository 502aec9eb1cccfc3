package redact

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

func secrets(t testing.TB, key string) *Secrets {
	s, err := New([]byte(strings.Repeat(key, MinKey)), "api_key", "pin")
	testenv.Must(t, err)
	return s
}

func TestOnlyTheSecretsChange(t *testing.T) {
	for in, want := range map[string]string{
		`{ "b":1e400, "pin" : 1234 ,"a":9007199254740993}`: `{ "b":1e400, "pin" : "[redacted]" ,"a":9007199254740993}`,
		`[[{"x":[{"API-Key":{"a":[1]}}]}]]`:                `[[{"x":[{"API-Key":"[redacted]"}]}]]`,
		`{"p\u0069n":"1","pin":"2"}`:                       `{"p\u0069n":"[redacted]","pin":"[redacted]"}`,
		`{"body":"{\"apiKey\":\"k\"}"}`:                    `{"body":"{\"apiKey\":\"[redacted]\"}"}`,
		`{"pin":"4711","note":"my pin is 4711","n":47110}`: `{"pin":"[redacted]","note":"my pin is [redacted]","n":47110}`,
		`bad request {'pin': 47`:                           `bad request {'pin':[redacted]`,
		`{"pin":null,"api_key":"","spin":1,"x":["pin"]}`:   `{"pin":null,"api_key":"","spin":1,"x":["pin"]}`,
		"\xff not JSON":                                    "\xff not JSON",
	} {
		if got, names := secrets(t, "k").ForCall().Hide([]byte(in)); string(got) != want || (names == nil) != (in == want) {
			t.Errorf("%s\n got %s, naming %q\nwant %s", in, got, names, want)
		}
	}
}

func TestASecretOfTheInputIsHiddenWhereItComesBack(t *testing.T) {
	c := secrets(t, "k").ForCall()
	c.Hide([]byte(`{"api_key":"sk-\"live\""}`))
	got, names := c.Hide([]byte(`{"echo":"Bearer sk-\"live\""}`))
	if string(got) != `{"echo":"Bearer [redacted]"}` || !slices.Equal(names, []string{"api_key"}) {
		t.Errorf("got %s, naming %q", got, names)
	}
	if got := c.Text(`401 for sk-"live"`); got != "401 for [redacted]" {
		t.Errorf("got %s", got)
	}
}

func TestTheHMACDependsOnTheSecretAndTheKey(t *testing.T) {
	mac := func(key, input string) string {
		return MAC(secrets(t, key).ForCall().Key(), []byte(input))
	}
	first := mac("k", `{"pin":1}`)
	if first == "" || first != mac("k", `{"pin":1}`) || first == mac("k", `{"pin":2}`) || first == mac("l", `{"pin":1}`) {
		t.Error("the HMAC does not tell inputs and keys apart")
	}
}

func FuzzHide(f *testing.F) {
	f.Add(`{"a":[1,`, `]}`)
	f.Add(`error: `, ` was sent`)
	f.Add(`{"pin":[`, `],"pin":"\ud800"}`)
	s := secrets(f, "k")
	f.Fuzz(func(t *testing.T, before, after string) {
		const value = "s3cr3t-v4lu3"
		in := []byte(before + `{"pin":"` + value + `"}` + after)
		got, _ := s.ForCall().Hide(in)
		if strings.Contains(string(got), value) && !strings.Contains(before+after, value) || json.Valid(in) && !json.Valid(got) {
			t.Errorf("%q became %q", in, got)
		}
	})
}
