package commit_test

import (
	"context"
	"errors"
	"testing"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/test/storetest"
)

// A silent store answers no Insert, as over a connection that has died unnoticed.
type silent struct {
	store.Store
	entered chan struct{}
}

func (s silent) Insert(ctx context.Context, _ store.Batch) error {
	s.entered <- struct{}{}
	<-ctx.Done()
	return store.ErrNoAnswer
}

func TestACallerWhoCommitsAloneCanStillGiveUp(t *testing.T) {
	t.Parallel()
	s := silent{storetest.New(t, "sqlite").Store(t), make(chan struct{}, 1)}
	j := storetest.Journal(t, s)
	ctx, cancel := context.WithCancel(t.Context())
	record := sagalog.Record{SagaID: "s", Phase: "INTENT"}
	alone := make(chan error)
	go func() {
		_, err := j.Append(ctx, record)
		alone <- err
	}()
	<-s.entered
	cancel()
	if _, err := j.Append(ctx, record); !errors.Is(err, context.Canceled) || errors.Is(err, sagalog.ErrUnconfirmed) {
		t.Errorf("the caller behind got %v", err)
	}
	if err := <-alone; !errors.Is(err, context.Canceled) || !errors.Is(err, sagalog.ErrUnconfirmed) {
		t.Errorf("the caller who committed got %v", err)
	}
}
