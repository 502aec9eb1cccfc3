package sagalog_test

import (
	"errors"
	"testing"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/test/storetest"
)

func TestACallIDIsStoredAheadOfThePayload(t *testing.T) {
	t.Parallel()
	j := storetest.New(t, "sqlite").Journal(t)
	good := sagalog.Record{SagaID: "s", Phase: "EXECUTED", CallID: "call_a", Payload: []byte("\xff\n")}
	e, err := j.Append(t.Context(), good)
	must(t, err)
	if want := "sagalog-call-id: call_a\n\xff\n"; string(e.Payload) != want {
		t.Errorf("stored %q, want %q", e.Payload, want)
	}

	bad := sagalog.Record{SagaID: "s", Phase: "INTENT", CallID: "a\nb"}
	if _, err := j.AppendAll(t.Context(), []sagalog.Record{good, bad}); !errors.Is(err, chain.ErrInvalid) {
		t.Errorf("an id with a line break: got %v", err)
	}
	if n := storetest.Intact(t, j); n != 1 {
		t.Errorf("the journal has %d entries, want 1", n)
	}
}
