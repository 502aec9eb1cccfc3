package saga

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

func FuzzACallIDAndItsPayloadComeBackExactly(f *testing.F) {
	for _, payload := range []string{"", "\n", "\xff\x00\r\n", `{"a": 1.50}`, "sagalog-call-id: other\nx"} {
		f.Add(" call é ", []byte(payload))
		f.Add("", []byte(payload))
	}
	f.Fuzz(func(t *testing.T, id string, payload []byte) {
		stored, err := WithCallID(id, payload)
		if id == "" {
			if err != nil || !bytes.Equal(stored, payload) {
				t.Errorf("without an id, %q was stored as %q, %v", payload, stored, err)
			}
		} else if gotID, got := splitCallID(stored); err == nil && (gotID != id || !bytes.Equal(got, payload)) {
			t.Errorf("%q and %q came back as %q and %q", id, payload, gotID, got)
		}
	})
}

func TestAPayloadThatOnlyResemblesACallIDIsLeftWhole(t *testing.T) {
	for _, stored := range []string{
		`{"callId":"a","payload":"x"}`, "sagalog-call-id: a", "sagalog-call-id: \nx", "sagalog-call-id: a\r\nx", " sagalog-call-id: a\nx",
		"sagalog-call-id: " + strings.Repeat("a", chain.MaxName+1) + "\nx",
	} {
		if id, payload := splitCallID([]byte(stored)); id != "" || string(payload) != stored {
			t.Errorf("%q was read as %q and %q", stored, id, payload)
		}
	}
}

func TestACallIDThatCannotBeStoredIsRefused(t *testing.T) {
	for _, id := range []string{"a\nb", "\xff", strings.Repeat("a", chain.MaxName+1)} {
		if _, err := WithCallID(id, nil); !errors.Is(err, chain.ErrInvalid) {
			t.Errorf("%q: got %v", id, err)
		}
	}
	payload := make([]byte, chain.MaxData-len("sagalog-call-id: a\n"))
	_, err := WithCallID("a", payload)
	testenv.Must(t, err)
	if _, err := WithCallID("ab", payload); !errors.Is(err, chain.ErrInvalid) {
		t.Errorf("a byte past the limit: got %v", err)
	}
}
