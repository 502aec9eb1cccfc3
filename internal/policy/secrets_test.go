package policy

import (
	"testing"

	"github.com/sagalog/sagalog/internal/redact"
)

func TestAPolicyHidesAPathAndRevealsANameOrATool(t *testing.T) {
	p := mustLoad(t, "redact: [headers.X-Session]\nreveal: [secret]\ntools: {vault_*: {reveal: '*'}}")
	const input = `{"headers":{"x-session":"a"},"X-Session":"b","secret":"c","password":"d"}`
	for tool, want := range map[string]string{
		"fetch":      `{"headers":{"x-session":"[redacted]"},"X-Session":"b","secret":"c","password":"[redacted]"}`,
		"vault_list": `{"headers":{"x-session":"[redacted]"},"X-Session":"b","secret":"c","password":"d"}`,
	} {
		if got := (&redact.Call{Rules: p.Secrets(tool)}).Input([]byte(input)); string(got.Data) != want {
			t.Errorf("%s: got %s", tool, got.Data)
		}
	}
}
