package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/postgres"
	"github.com/sagalog/sagalog/sqlite"
)

func openStore(ctx context.Context, p place) (sagalog.Store, error) {
	if p.url != "" {
		return postgres.Open(ctx, p.url)
	}
	return sqlite.Open(ctx, p.file())
}

// appends is a journal that only records.
type appends struct{ *sagalog.Journal }

func openAppends(ctx context.Context, p place, _ *stopwatch) (system, error) {
	s, err := openStore(ctx, p)
	if err != nil {
		return nil, err
	}
	return appends{sagalog.New(s)}, nil
}

func (a appends) saga(ctx context.Context, id string) error {
	for i := range entriesPerSaga {
		if _, err := a.Append(ctx, record(id, i)); err != nil {
			return err
		}
	}
	return nil
}

func (a appends) check(ctx context.Context, sagas int64) error {
	r, err := a.Verify(ctx, sagalog.VerifyOptions{})
	return errors.Join(err, intact(r, sagas, entriesPerSaga))
}

func intact(r sagalog.Report, sagas, entriesEach int64) error {
	if !r.Valid {
		return fmt.Errorf("the journal does not verify: %v", r.Findings)
	}
	return errors.Join(expect("sagas", r.SagaCount, sagas), expect("entries", r.EntryCount, sagas*entriesEach))
}

func expect(what string, stored, want int64) error {
	if stored != want {
		return fmt.Errorf("%d %s are stored, and there should be %d", stored, what, want)
	}
	return nil
}

// calls is a journal that runs typed tools in sagas.
type calls struct {
	*sagalog.Journal
	watch *stopwatch
}

var charge = sagalog.NewTool("charge", func(_ context.Context, in message) (message, error) { return in, nil }).
	Undo(func(context.Context, message, message) error { return nil })

func openCalls(ctx context.Context, p place, watch *stopwatch) (system, error) {
	s, err := openStore(ctx, p)
	if err != nil {
		return nil, err
	}
	return calls{sagalog.New(s, sagalog.WithJournalSecret([]byte("the secret of a benchmark"), nil)), watch}, nil
}

func (c calls) saga(ctx context.Context, id string) error {
	return c.Run(ctx, id, func(ctx context.Context) error {
		for step := range stepsPerSaga {
			if err := c.watch.time(func() error {
				_, err := charge.Call(ctx, message{step, text})
				return err
			}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c calls) check(ctx context.Context, sagas int64) error {
	r, err := c.Verify(ctx, sagalog.VerifyOptions{})
	return errors.Join(err, intact(r, sagas, entriesPerSaga+2)) // with STARTED and COMPLETED
}

// anchoring is a key and a directory anchor for one journal.
type anchoring struct {
	key    *anchor.Key
	anchor anchor.Anchor
}

func newAnchoring(p place) (anchoring, error) {
	key, err := anchor.GenerateKey("example.com/bench")
	return anchoring{key, anchor.Dir(filepath.Join(p.dir, "anchor"))}, err
}

func (a anchoring) verify(ctx context.Context, s sagalog.Store) (sagalog.Report, error) {
	v := anchor.Verifier{Store: s, Keys: []*anchor.PublicKey{a.key.Public()}, Anchors: []anchor.Anchor{a.anchor}}
	r, err := v.Verify(ctx, sagalog.VerifyOptions{})
	return r.Report, err
}

// sealedAppends is appends with a sealer in the same process, which seals each second.
type sealedAppends struct {
	appends
	anchoring
	store sagalog.Store
	stop  func() error // seals a last time
}

func openSealedAppends(ctx context.Context, p place, _ *stopwatch) (system, error) {
	a, err := newAnchoring(p)
	if err != nil {
		return nil, err
	}
	s, err := openStore(ctx, p)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan error, 1)
	go func() {
		var sealErrors error // a failing sealer would slow no append, so it must fail the run
		err := anchor.NewSealer(s, a.key, a.anchor).Run(ctx, time.Second, func(_ anchor.Seal, err error) { sealErrors = errors.Join(sealErrors, err) })
		done <- errors.Join(sealErrors, err)
	}()
	return sealedAppends{appends{sagalog.New(s)}, a, s, sync.OnceValue(func() error { cancel(); return <-done })}, nil
}

func (s sealedAppends) check(ctx context.Context, sagas int64) error {
	if err := s.stop(); err != nil {
		return err
	}
	r, err := s.verify(ctx, s.store)
	return errors.Join(err, intact(r, sagas, entriesPerSaga), expect("entries outside the anchor", r.UnanchoredCount, 0))
}

func (s sealedAppends) Close() error { return errors.Join(s.stop(), s.Journal.Close()) }
