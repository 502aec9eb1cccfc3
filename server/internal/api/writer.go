package api

import (
	"bytes"
	"context"
	"fmt"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/jsonl"
	"github.com/sagalog/sagalog/internal/store/commit"
	"github.com/sagalog/sagalog/internal/text"
)

// entryWithWriter returns the line of an export and, for an entry that was appended over
// HTTP, adds the name of the token that did it.
func (a *api) entryWithWriter(ctx context.Context, e *chain.Entry) ([]byte, error) {
	line, err := jsonl.AppendEntry(nil, e)
	if err != nil {
		return nil, err
	}
	writer, err := commit.WriterOf(ctx, a.Engine.Store, e.Hash)
	if err != nil || writer == "" {
		return line, err
	}
	quoted, err := text.JSONLine(writer)
	return fmt.Appendf(bytes.TrimSuffix(line, []byte("}\n")), `,"writtenBy":%s}`, quoted), err
}
