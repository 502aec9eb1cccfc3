package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/test/anchortest"
	"github.com/sagalog/sagalog/internal/test/pgtest"
	"github.com/sagalog/sagalog/internal/test/storetest"
)

// A session that began under default_transaction_read_only stays read-only after that is lifted.
func TestWritesGoOnOnceTheDatabaseIsNoLongerReadOnly(t *testing.T) {
	eachRoute(t, func(t *testing.T, owner *anchortest.Journal, role string, connect func() *anchortest.Journal) {
		ctx := t.Context()
		for _, write := range []func(*anchortest.Journal){
			func(app *anchortest.Journal) { app.Append(1, "a") },
			func(app *anchortest.Journal) { app.Seal() },
			func(app *anchortest.Journal) {
				_, err := app.Store.Lease(ctx, []string{"a"}, store.Lease{Owner: "me", Until: time.Now()}, time.Now())
				must(t, err)
			},
		} {
			must(t, owner.Exec(`ALTER ROLE `+role+` SET default_transaction_read_only = on`))
			app := connect()
			app.Expect()
			must(t, owner.Exec(`ALTER ROLE `+role+` RESET default_transaction_read_only`))
			write(app)
		}
		if r := owner.Expect(); r.EntryCount != 7 {
			t.Errorf("the journal has %d entries, want 7", r.EntryCount)
		}
	})
}

func TestAnAppendWaitsWhileTheDatabaseIsReadOnly(t *testing.T) {
	eachRoute(t, func(t *testing.T, owner *anchortest.Journal, role string, connect func() *anchortest.Journal) {
		must(t, owner.Exec(`ALTER ROLE `+role+` SET default_transaction_read_only = on`))
		j, done := storetest.Journal(t, connect().DB.Store(t)), make(chan error, 1)
		go func() {
			_, err := j.Append(t.Context(), sagalog.Record{SagaID: "a", Phase: "X"})
			done <- err
		}()
		waitFor(t, owner.DB, `SELECT datname FROM pg_stat_database WHERE datname = current_database() AND xact_rollback > 10`, done)
		must(t, owner.Exec(`ALTER ROLE `+role+` RESET default_transaction_read_only`))
		must(t, <-done)
		if r := owner.Expect(); r.EntryCount != 7 {
			t.Errorf("the journal has %d entries, want 7", r.EntryCount)
		}
	})
}

func onPair(t *testing.T) (*pgtest.Pair, *anchortest.Journal) {
	pair := pgtest.NewPair(t)
	db := storetest.On(t, pair.Primary, "")
	db.Location = pair.URL("postgres", db.Name)
	return pair, anchortest.New(t, db)
}

// inputs returns the input of each entry, sorted.
func inputs(t *testing.T, j *anchortest.Journal) (all []string) {
	for _, e := range storetest.Collect(t, j.Journal(t).All(t.Context())) {
		all = append(all, string(e.Input))
	}
	slices.Sort(all)
	return all
}

func TestAPromotionLosesAndRepeatsNothingAndRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	pair, j := onPair(t)
	j.Append(1, "first")
	j.Seal()
	var (
		mu           sync.Mutex
		acknowledged = inputs(t, j)
		progress     = make(chan struct{})
	)
	running, stop := context.WithCancel(t.Context())
	g, running := errgroup.WithContext(running)
	defer g.Wait() //nolint:errcheck // this one is for a test that has failed already
	defer stop()
	// repeat runs step until it fails or the test stops it.
	repeat := func(step func(n int) error) {
		g.Go(func() (err error) {
			for n := 0; err == nil && running.Err() == nil; n++ {
				err = step(n)
			}
			return err
		})
	}

	journals := []*sagalog.Journal{j.Journal(t), j.Journal(t), j.Journal(t)}
	for w := range 6 {
		repeat(func(n int) error {
			input := fmt.Sprintf("writer %d, entry %d", w, n)
			saga := []string{"shared", fmt.Sprint("own-", w)}[n%2]
			if _, err := journals[w%3].Append(t.Context(), sagalog.Record{SagaID: saga, Phase: "X", Input: []byte(input)}); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			acknowledged = append(acknowledged, input)
			select {
			case progress <- struct{}{}:
			default:
			}
			return nil
		})
	}
	auditor, err := j.OpenReadOnly(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, auditor.Close()) })
	sealer, verifier := j.Sealer(), j.Verifier()
	verifier.Store = auditor
	repeat(func(int) error {
		time.Sleep(20 * time.Millisecond)
		seal, err := sealer.Seal(t.Context())
		return alarm("seal", len(seal.Findings), err)
	})
	repeat(func(int) error {
		time.Sleep(20 * time.Millisecond)
		report, err := verifier.Verify(t.Context(), sagalog.VerifyOptions{})
		return alarm("check", len(report.Findings), err)
	})

	awaitAppends := func() {
		for range 200 {
			select {
			case <-progress:
			case <-running.Done():
				t.Fatal(g.Wait())
			}
		}
	}
	for range 2 { // after the first, the URL begins with the standby
		awaitAppends()
		pair.Failover(t)
	}
	awaitAppends()
	stop()
	must(t, g.Wait())

	slices.Sort(acknowledged)
	if stored := inputs(t, j); !slices.Equal(stored, acknowledged) {
		t.Errorf("%d entries are stored, and differ from the %d that were acknowledged", len(stored), len(acknowledged))
	}
	j.Seal()
	j.Expect()
	t.Logf("%d entries", len(acknowledged))
}

// alarm returns an error unless a seal or a check has passed, or could not reach the database.
func alarm(what string, findings int, err error) error {
	if findings > 0 || err != nil && !errors.Is(err, store.ErrUnavailable) && !errors.Is(err, store.ErrNoAnswer) {
		return errors.Join(fmt.Errorf("a %s has %d findings", what, findings), err)
	}
	return nil
}

func TestAURLWithSeveralHostsReadsFromThePrimary(t *testing.T) {
	t.Parallel()
	pair, j := onPair(t)
	pair.Failover(t)
	must(t, pgtest.Exec(pair.Standby.URL("postgres", "postgres"), `SELECT pg_wal_replay_pause()`))
	j.Append(2, "a")
	j.Seal()
	auditor, err := j.OpenReadOnly(t.Context())
	must(t, err)
	if n := storetest.Intact(t, storetest.Journal(t, auditor)); n != 2 {
		t.Errorf("an auditor finds %d entries, want 2", n)
	}
}

// When a session ends while its commit waits for the standby, the primary shows the rows all the same.
func TestAnUnansweredAppendIsAcknowledgedOnlyOnceTheStandbyHasIt(t *testing.T) {
	t.Parallel()
	pair, j := onPair(t)
	journal, done := j.Journal(t), make(chan error, 1)
	pair.Standby.Crash()
	go func() {
		_, err := journal.Append(t.Context(), sagalog.Record{SagaID: "a", Phase: "X", Input: []byte("once")})
		done <- err
	}()
	waitFor(t, j.DB, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND query LIKE '%sagalog_insert%'`, done)
	waitFor(t, j.DB, `SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND query = 'commit'`, done)
	pair.Primary.Crash()
	pair.Standby.Start(t)
	pair.Failover(t)
	must(t, <-done)
	if stored := inputs(t, j); !slices.Equal(stored, []string{"once"}) {
		t.Errorf("the journal holds %q", stored)
	}
}
