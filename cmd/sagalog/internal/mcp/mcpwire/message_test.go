package mcpwire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzParse(f *testing.F) {
	f.Add(` {"id":1.0, "m\u0065thod" : "a","method":"b","params":{"x":[1,{}]}}` + "\r\n")
	f.Add(`[{"id":"1"}, 2]`)
	f.Add(`{"id":1}{`)
	f.Fuzz(func(t *testing.T, line string) {
		m, err := Parse([]byte(line))
		if json.Valid([]byte(line)) != (err == nil) || string(m.Line) != line {
			t.Fatalf("got %v", err)
		}
		if id, ok := ParseID(m.ID); ok && id.Rounded() != id.Rounded().Rounded() && !strings.Contains(id.Rounded().text, "Inf") {
			t.Errorf("the id %s does not settle", m.ID)
		}
		var want map[string]json.RawMessage
		if json.Unmarshal([]byte(line), &want) != nil || !utf8.ValidString(line) {
			return
		}
		for name, value := range want {
			if !bytes.Equal(m.Get(name), value) {
				t.Errorf("%q is %s, want %s", name, m.Get(name), value)
			}
		}
	})
}

func FuzzLines(f *testing.F) {
	f.Add("a\r\n\n" + strings.Repeat("x", 39) + "\n" + strings.Repeat("y", 40) + "\n" + strings.Repeat("z", 100) + "\nlast")
	f.Fuzz(func(t *testing.T, stream string) {
		const limit, tooLong = 40, "(too long)"
		var got, want []string
		for line := range strings.Lines(stream) {
			if len(line) > limit {
				line = tooLong
			}
			want = append(want, line)
		}
		r := &Reader{r: bufio.NewReaderSize(strings.NewReader(stream), 16), limit: limit}
		for line, err := r.Line(); !errors.Is(err, io.EOF); line, err = r.Line() {
			if errors.Is(err, ErrTooLong) {
				line = []byte(tooLong)
			}
			got = append(got, string(line))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestALineWithoutAnEndDoesNotRunIntoTheNext(t *testing.T) {
	var out strings.Builder
	w := NewWriter(&out)
	if err := errors.Join(w.Send([]byte(`{"cut`)), w.Send([]byte("{}\n")), w.Send([]byte("{}"))); err != nil || out.String() != "{\"cut\n{}\n{}" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
