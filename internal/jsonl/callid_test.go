package jsonl

import (
	"strings"
	"testing"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

func recordWithCallID(written string) string {
	return `{"sagaId":"s","phase":"X","callId":` + written + `}`
}

func TestACallIDIsTextOrANumberAndBelongsToOneLine(t *testing.T) {
	for written, want := range map[string]string{
		`"call_\u00e9"`: "call_é", `"7"`: "7", `7`: "7", `7.0`: "7", `"7.0"`: "7.0", `0`: "0", `-7.5`: "-7.5",
		`9007199254740993`: "9007199254740993", `null`: "", `"null"`: "null", `""`: "",
	} {
		r := NewReader(strings.NewReader(recordWithCallID(written)+record), Records)
		for _, want := range []string{want, ""} {
			_, err := r.Next()
			testenv.Must(t, err)
			if r.CallID() != want {
				t.Errorf("%s: got %q, want %q", written, r.CallID(), want)
			}
		}
	}
}

func TestAnyOtherCallIDIsRefused(t *testing.T) {
	for _, written := range []string{`true`, `["a"]`, `{"id":1}`, `"` + strings.Repeat("a", 513) + `"`, `1,"callId":2`} {
		if _, err := read(t, recordWithCallID(written), Records); err == nil || !strings.Contains(err.Error(), `"callId"`) {
			t.Errorf("%s: got %v", written, err)
		}
	}
}

func TestAnotherSpellingOfCallIDIsIgnoredWithAWarning(t *testing.T) {
	r := NewReader(strings.NewReader(`{"sagaId":"s","phase":"X","callID":"a","call_id":"a"}`), Records)
	warnings := 0
	r.Warn = func(string) { warnings++ }
	_, err := r.Next()
	testenv.Must(t, err)
	if r.CallID() != "" || warnings != 2 {
		t.Errorf("got the call id %q and %d warnings", r.CallID(), warnings)
	}
}

func TestInAnExportCallIDIsAnUnknownKey(t *testing.T) {
	r := NewReader(strings.NewReader(edit(t, first, `"seq"`, `"callId":"a","callID":true,"seq"`)), Export)
	warnings := 0
	r.Warn = func(string) { warnings++ }
	e, err := r.Next()
	testenv.Must(t, err)
	if !sameEntry(e, cleanEntries[0]) || r.CallID() != "" || warnings != 2 {
		t.Errorf("got %v with the call id %q and %d warnings", e, r.CallID(), warnings)
	}
}
