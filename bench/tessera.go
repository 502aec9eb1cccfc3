package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/transparency-dev/tessera"
	"github.com/transparency-dev/tessera/storage/posix"
	"golang.org/x/mod/sumdb/note"
	"k8s.io/klog/v2"
)

// A batching is when Tessera writes: at size entries, or when the oldest has this age.
type batching struct {
	size uint
	age  time.Duration
}

// By default a batch waits 250 ms for 256 entries, which 64 writers never fill.
var tesseraBatchings = []batching{{64, 5 * time.Millisecond}, {64, time.Millisecond}, {32, time.Millisecond}}

// init silences the line that Tessera logs for each new log.
func init() {
	klog.SetSlogLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
}

// tiles is a Tessera log in files.
type tiles struct {
	appender *tessera.Appender
	reader   tessera.LogReader
	close    func() error
}

func openTessera(b batching) opener {
	return func(ctx context.Context, p place, _ *stopwatch) (system, error) {
		key, _, err := note.GenerateKey(rand.Reader, "example.com/bench")
		if err != nil {
			return nil, err
		}
		signer, err := note.NewSigner(key)
		if err != nil {
			return nil, err
		}
		driver, err := posix.New(ctx, posix.Config{Path: p.dir})
		if err != nil {
			return nil, err
		}
		// An entry that is queued when the log's context ends is never answered.
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		appender, shutdown, reader, err := tessera.NewAppender(ctx, driver, tessera.NewAppendOptions().
			WithCheckpointSigner(signer).WithBatching(b.size, b.age).WithCheckpointInterval(time.Second).WithGarbageCollectionInterval(0))
		if err != nil {
			cancel()
			return nil, err
		}
		return tiles{appender, reader, func() error {
			defer cancel()
			return shutdown(ctx)
		}}, nil
	}
}

// saga waits for each entry's index, which Tessera gives once the entry is synced
// and in the tree. It does not wait for a checkpoint.
func (t tiles) saga(ctx context.Context, id string) error {
	for i := range entriesPerSaga {
		r := record(id, i)
		entry := fmt.Appendf(nil, "%s %d %s %s %d %s%s", id, i+1, r.ToolName, r.Phase, time.Now().UnixMicro(), r.Input, r.Payload)
		if _, err := t.appender.Add(context.WithoutCancel(ctx), tessera.NewEntry(entry))(); err != nil {
			return err
		}
	}
	return nil
}

func (t tiles) check(ctx context.Context, sagas int64) error {
	size, err := t.reader.IntegratedSize(ctx)
	return errors.Join(err, expect("entries", int64(size), sagas*entriesPerSaga))
}

func (t tiles) Close() error { return t.close() }
