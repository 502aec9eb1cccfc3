package jsonl

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestAnExportHasOneSpelling(t *testing.T) {
	var file []byte
	for _, e := range cleanEntries {
		e.Time = e.Time.In(time.FixedZone("", -7*3600))
		var err error
		file, err = AppendEntry(file, &e)
		testenv.Must(t, err)
	}
	if string(file) != clean {
		t.Errorf("got\n%swant\n%s", file, clean)
	}
}

func TestAnExportIsSafeToPrint(t *testing.T) {
	line, err := AppendEntry(nil, &chain.Entry{SagaID: "a\u202e", Input: []byte("<\x7f\u009b\u2028>")})
	testenv.Must(t, err)
	if !strings.Contains(string(line), `"a\u202e"`) || !strings.Contains(string(line), `"<\u007f\u009b\u2028>"`) {
		t.Errorf("got %+q", line)
	}
}

func TestARowThatWouldReadBackChangedIsNotWritten(t *testing.T) {
	for _, e := range []chain.Entry{
		{SagaID: "\xff"}, {ToolName: "\xff"}, {Phase: "\xff"}, {Hash: "\xff"}, {Time: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)},
	} {
		file, err := AppendEntry([]byte(clean), &e)
		if _, ok := errors.AsType[*chain.Finding](err); !ok || string(file) != clean {
			t.Errorf("%v: got %v", e, err)
		}
	}
}
