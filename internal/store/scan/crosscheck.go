package scan

import (
	"cmp"
	"context"
	"slices"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/store"
)

// WithCrossCheck runs check, which finds rows through the database's index, and
// meanwhile has s hold that index against the table. Unless check fails, it
// returns what s found.
func WithCrossCheck(ctx context.Context, s store.Reader, saga string, check func() error) ([]chain.Finding, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		findings []chain.Finding
		crossErr error
		done     = make(chan struct{})
	)
	go func() {
		defer close(done)
		findings, crossErr = s.CrossCheck(ctx, saga)
	}()
	if err := check(); err != nil {
		cancel()
		<-done
		return nil, err
	}
	<-done
	return findings, crossErr
}

// Merge adds to findings those of more that are about another saga, and sorts them by saga id.
func Merge(findings, more []chain.Finding) []chain.Finding {
	if len(more) == 0 {
		return findings
	}
	all := slices.Concat(findings, more)
	slices.SortStableFunc(all, func(a, b chain.Finding) int { return cmp.Compare(a.SagaID, b.SagaID) })
	return slices.CompactFunc(all, func(a, b chain.Finding) bool { return a.SagaID == b.SagaID })
}
