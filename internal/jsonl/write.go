package jsonl

import (
	"encoding/base64"
	"fmt"
	"io"
	"iter"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/text"
)

// TimeLayout keeps all six digits, which the usual layouts would trim.
const TimeLayout = "2006-01-02T15:04:05.000000Z"

// AppendEntry appends e to b as one line of an export, with its newline. It
// fails for an entry that would not be read back as the same one.
func AppendEntry(b []byte, e *chain.Entry) ([]byte, error) {
	utc := e.Time.UTC()
	if !utf8.ValidString(e.SagaID) || !utf8.ValidString(e.ToolName) || !utf8.ValidString(e.Phase) ||
		!utf8.ValidString(e.Hash) || utc.Year() < 0 || utc.Year() > 9999 {
		return b, &chain.Finding{
			Kind: chain.Edited, SagaID: e.SagaID, Seq: e.Seq,
			Message: fmt.Sprintf("entry %d holds a name or a time that no export can", e.Seq),
		}
	}
	start := len(b)
	b = appendString(append(b, `{"sagaId":`...), e.SagaID)
	b = strconv.AppendInt(append(b, `,"seq":`...), e.Seq, 10)
	b = appendString(append(b, `,"toolName":`...), e.ToolName)
	b = appendString(append(b, `,"phase":`...), e.Phase)
	b = appendData(append(b, `,"input`...), e.Input)
	b = appendData(append(b, `,"payload`...), e.Payload)
	b = utc.AppendFormat(append(b, `,"timestamp":"`...), TimeLayout)
	b = appendString(append(b, `","hash":`...), e.Hash)
	b = append(b[:start], text.EscapeJSON(b[start:])...)
	return append(b, "}\n"...), nil
}

// appendData appends the end of a key, and its value. If data is not UTF-8, the
// key gets the suffix Base64 and the value is encoded.
func appendData(b, data []byte) []byte {
	if utf8.Valid(data) {
		return appendString(append(b, `":`...), data)
	}
	return append(base64.StdEncoding.AppendEncode(append(b, `Base64":"`...), data), '"')
}

func appendString[S string | []byte](b []byte, s S) []byte {
	b, _ = jsontext.AppendQuote(b, s) // fails only for what is not UTF-8
	return b
}

// WriteAll writes each entry as a line, up to the first error.
func WriteAll(w io.Writer, entries iter.Seq2[chain.Entry, error]) error {
	var line []byte
	for e, err := range entries {
		if err == nil {
			line, err = AppendEntry(line[:0], &e)
		}
		if err == nil {
			_, err = w.Write(line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
