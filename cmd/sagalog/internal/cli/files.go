package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/sagalog/sagalog/cmd/sagalog/internal/importer"
	"github.com/sagalog/sagalog/internal/jsonl"
)

// spoolFiles reads exports into s. A file that cannot be read to its end adds
// nothing, and its error is among those returned.
func (a *app) spoolFiles(ctx context.Context, s *importer.Spool, paths []string) error {
	var failures []error
	for _, path := range paths {
		before := s.Len()
		if err := a.spoolFile(ctx, s, path); err != nil {
			failures = append(failures, err, s.Truncate(before))
		}
	}
	return errors.Join(failures...)
}

func (a *app) spoolFile(ctx context.Context, s *importer.Spool, path string) error {
	f, name, err := a.openInput(path)
	if err != nil {
		return err
	}
	defer f.Close()
	update, wipe := a.err.progress("reading")
	defer wipe()
	r := jsonl.NewReader(f, jsonl.Export)
	r.Warn = func(message string) { a.warn(name + ": " + message) }
	for batch, err := range jsonl.Batches(ctx, r) {
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("%s: %w", name, err)
		}
		for i := range batch {
			if err := s.Add(&batch[i].Entry); err != nil {
				return err
			}
		}
		if a.err.isTTY {
			reportPosition(f, update)
		}
	}
	return nil
}

// reportPosition says how far into f the reading is, unless f is a pipe.
func reportPosition(f *os.File, update func(done, total int64)) {
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		if at, err := f.Seek(0, io.SeekCurrent); err == nil {
			update(at, info.Size())
		}
	}
}
