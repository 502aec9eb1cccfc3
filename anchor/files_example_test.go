package anchor_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/sqlite"
)

// A bucket stands for the client of a storage service.
type bucket struct {
	mu      sync.Mutex
	objects map[string][]byte
}

func (b *bucket) List(context.Context) ([]string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.objects)), nil
}

func (b *bucket) Open(_ context.Context, name string) (io.ReadCloser, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	data, found := b.objects[name]
	if !found {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

func (b *bucket) Create(_ context.Context, name string, data []byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, found := b.objects[name]; found {
		return fs.ErrExist
	}
	b.objects[name] = data
	return nil
}

// Three methods make an anchor of any place that keeps files.
func ExampleNew() {
	ctx := context.Background()
	store, err := sqlite.OpenMemory(ctx)
	check(err)
	journal := sagalog.New(store)
	defer journal.Close()
	_, err = journal.Append(ctx, sagalog.Record{SagaID: "order-42", ToolName: "charge", Phase: "INTENT"})
	check(err)
	key, err := anchor.GenerateKey("example.com/payments/1")
	check(err)

	place := anchor.New("my bucket", &bucket{objects: map[string][]byte{}})
	seal, err := anchor.NewSealer(store, key, place).Seal(ctx)
	check(err)
	fmt.Println("published to:", seal.Published)

	verifier := anchor.Verifier{Store: store, Keys: []*anchor.PublicKey{key.Public()}, Anchors: []anchor.Anchor{place}}
	report, err := verifier.Verify(ctx, sagalog.VerifyOptions{})
	check(err)
	fmt.Println("valid:", report.Valid, "not anchored:", report.UnanchoredCount)
	// Output:
	// published to: [my bucket]
	// valid: true not anchored: 0
}
