package evidence

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/keyring"
	"github.com/sagalog/sagalog/internal/test/pgtest"
	"github.com/sagalog/sagalog/internal/test/storetest"
)

// giveBothSecrets is the step before a rotation on PostgreSQL.
func (s *site) giveBothSecrets() {
	if !s.isSQLite() {
		s.set("SAGALOG_SECRET", otherSecret)
		s.set("SAGALOG_OLD_SECRET", storetest.Secret)
	}
}

// rotate takes all the steps. On PostgreSQL, a process that runs without both secrets must then be restarted.
func (s *site) rotate() {
	s.Helper()
	s.giveBothSecrets()
	s.run("rotate")
	s.set("SAGALOG_OLD_SECRET", "")
}

// underLoad has orders run from their start to their end, before, during and after an event,
// with checks of the journal beside them. Each effect must happen once, and nothing may fail,
// except with the error outage, after which the step is repeated.
func (s *site) underLoad(j *sagalog.Journal, outage error, event func()) {
	order, _ := orderWorkflow(s.ledger)
	var (
		begun, ended atomic.Int64
		over         atomic.Bool
		jobs         sync.WaitGroup
	)
	repeat := func(job func() error) {
		jobs.Go(func() {
			for !over.Load() {
				if err := job(); err != nil {
					s.Error(err)
					over.Store(true)
				}
			}
		})
	}
	stop := func() { over.Store(true); jobs.Wait() }
	defer stop()
	patiently := func(step func() error) error {
		err := step()
		for end := time.Now().Add(time.Minute); err != nil && errors.Is(err, outage) && time.Now().Before(end); err = step() {
			time.Sleep(10 * time.Millisecond)
		}
		return err
	}
	for range 3 {
		repeat(func() error {
			defer ended.Add(1)
			id := fmt.Sprint("order-", begun.Add(1))
			run := func() error { return order.Run(s.Context(), j, id, id) }
			approve := func() error { return j.Approve(s.Context(), id, 4, sagalog.Decision{By: "ana"}) }
			if err := patiently(run); !errors.Is(err, sagalog.ErrWaiting) {
				return errors.Join(errors.New(id+" does not wait"), err)
			} else if err := patiently(approve); err != nil {
				return err
			}
			return patiently(run)
		})
	}
	repeat(func() error {
		time.Sleep(10 * time.Millisecond)
		// A check may break off in a failover, and must never find anything.
		if report, _ := j.Verify(s.Context(), sagalog.VerifyOptions{}); len(report.Findings) > 0 {
			return &report.Findings[0]
		}
		return nil
	})
	awaitOrders := func() {
		want := ended.Load() + 10
		s.eventually("more orders", func() bool { return ended.Load() >= want || over.Load() })
	}
	awaitOrders()
	event()
	awaitOrders()
	stop()

	var want []string
	for n := range begun.Load() {
		want = append(want, fmt.Sprint("charge order-", n+1), fmt.Sprint("wire order-", n+1))
	}
	if got := s.ledger.effects(s.T); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.Errorf("%d orders had the effects %q", begun.Load(), got)
	}
	if entries := storetest.Intact(s, j); int64(entries) != 8*begun.Load() {
		s.Errorf("%d orders left %d entries, want 8 each", begun.Load(), entries)
	}
}

func TestARotationUnderLoadStopsNothing(t *testing.T) {
	eachStore(t, func(s *site) {
		var options []sagalog.Option
		if !s.isSQLite() {
			s.run("migrate", "--vouch") // this makes the keys, under the old secret
			options = append(options, sagalog.WithJournalSecret([]byte(otherSecret), []byte(storetest.Secret)))
		}
		s.underLoad(s.app.Journal(s, options...), nil, s.rotate)
		s.run("verify")
	})
}

func TestAFailoverUnderLoadStopsNothing(t *testing.T) {
	t.Parallel()
	pair := pgtest.NewPair(t)
	name := pair.Primary.NewDatabase(t, "")
	s := newSite(t, &storetest.DB{Location: pair.Primary.URL("postgres", name), Server: pair.Primary, Name: name})
	s.owner = &storetest.DB{Location: pair.URL("postgres", name), Server: pair.Primary, Name: name}
	s.newKey("first")
	s.underLoad(s.owner.Journal(t), store.ErrUnavailable, func() {
		s.seal()
		pair.Failover(t)
	})
	s.seal()
	s.run("verify")
}

func TestALiveProcessGoesOnThroughARotation(t *testing.T) {
	through(t, "mcp http", func(s *site, start func(*site) agent) {
		s.run("migrate", "--vouch")
		s.giveBothSecrets()
		a := start(s)
		a.begin("a")
		s.rotate()
		s.run("approve", "a", "4")
		a.resume("a")
		s.wantEffects("charge a", "wire a")
		s.run("verify")
	})
}

func TestAnInterruptedRotationIsEndedByRunningItAgain(t *testing.T) {
	eachStore(t, func(s *site) {
		a := &program{site: s}
		a.begin("a")
		a.stop()
		old := s.keys()
		s.giveBothSecrets()

		// The command fails once the keys have changed, since it cannot store a voucher.
		must(s, s.owner.Exec(s.owner.Pick(
			"CREATE TRIGGER full BEFORE INSERT ON sagalog_vouchers BEGIN SELECT RAISE(FAIL, 'the disk is full'); END",
			"ALTER TABLE sagalog_vouchers ADD CONSTRAINT is_full CHECK (false)")))
		s.has(s.exits(2, "rotate"), "run it again")
		must(s, s.owner.Exec(s.owner.Pick("DROP TRIGGER full", "ALTER TABLE sagalog_vouchers DROP CONSTRAINT is_full")))
		out, _ := s.try("doctor")
		s.has(out, "a rotation has not ended")
		s.run("verify")
		a.begin("b")
		a.stop()

		s.rotate()
		s.run("verify")
		s.run("approve", "a", "4")
		e := s.approval("b")
		must(s, s.app.Exec(s.insertion(e, old.Sign(keyring.Live, e.Hash))))
		s.has(a.resume("a"), "ok")
		s.has(a.resume("b"), notAuthentic)
		s.wantEffects("charge a", "charge b", "wire a")
		if s.isSQLite() {
			text, err := os.ReadFile(s.owner.Location + ".secret")
			must(s, err)
			if strings.Contains(string(text), "\nold ") {
				s.Error("the file still holds the old secret")
			}
		} else {
			s.set("SAGALOG_SECRET", storetest.Secret)
			s.has(s.exits(2, "undo", "a"), "SAGALOG_SECRET is another")
		}
	})
}

func TestAServerOnTheRetiredSecretIsUnhealthyAndAsksForTheNewOne(t *testing.T) {
	t.Parallel()
	s := newSite(t, storetest.New(t, "postgres"))
	old, without := *s, *s
	without.set("SAGALOG_SECRET", "")
	server, recorder := &remote{site: &old}, &remote{site: &without}
	server.begin("a")
	if status, answer := server.send(http.MethodGet, "/healthz", ""); status != http.StatusOK {
		t.Fatalf("before the rotation, /healthz answers %d: %s", status, answer)
	}
	s.set("SAGALOG_OLD_SECRET", os.Getenv("SAGALOG_SECRET"))
	s.set("SAGALOG_SECRET", otherSecret)
	s.run("rotate")

	s.has(old.exits(2, "approve", "a", "4"), "rotated, this process needs the new one; if it is lost")
	status, answer := server.send(http.MethodGet, "/healthz", "")
	s.has(fmt.Sprint(status, answer), "503", "rotated")
	if status, answer := recorder.send(http.MethodGet, "/healthz", ""); status != http.StatusOK {
		t.Errorf("without a secret, /healthz answers %d: %s", status, answer)
	}
}
