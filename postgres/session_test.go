package postgres_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/test/anchortest"
	"github.com/sagalog/sagalog/internal/test/storetest"
)

// eachRoute runs test with a sealed journal and an application's role. connect
// opens the journal as that role, in one run directly and in one through PgBouncer.
func eachRoute(t *testing.T, test func(t *testing.T, owner *anchortest.Journal, role string, connect func() *anchortest.Journal)) {
	t.Parallel()
	for _, route := range []string{"direct", "PgBouncer"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			owner := anchortest.New(t, storetest.New(t, "postgres"))
			owner.Append(3, "a", "b")
			owner.Seal()
			role := owner.Server.NewRole(t)
			must(t, grant(t, owner.DB, role))
			test(t, owner, role, func() *anchortest.Journal {
				app := *owner
				app.DB = as(owner.DB, role)
				if route == "PgBouncer" {
					app.Location = owner.Server.NewPooler(t, role, owner.Name)
				}
				app.Store = app.DB.Store(t)
				return &app
			})
		})
	}
}

// waitFor polls until the query returns a row.
func waitFor(t *testing.T, db *storetest.DB, sql string, stop <-chan error) {
	t.Helper()
	for len(db.Query(t, sql)) == 0 {
		select {
		case err := <-stop:
			t.Fatalf("ended early, with %v", err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func TestRowLevelSecurityIsAnErrorAndNeverAVerdict(t *testing.T) {
	eachRoute(t, func(t *testing.T, owner *anchortest.Journal, role string, connect func() *anchortest.Journal) {
		const cause = "row_security=off"
		app, ctx := connect(), t.Context()
		j := storetest.Journal(t, app.DB.Store(t))
		_, err := j.Append(ctx, sagalog.Record{SagaID: "a", Phase: "X"}) // the server now has plans from before
		must(t, err)
		for _, table := range []string{"sagalog_entries", "sagalog_leaves", "sagalog_checkpoints"} {
			must(t, owner.Exec(`ALTER TABLE `+table+` ENABLE ROW LEVEL SECURITY`))
			for _, saga := range []string{"", "a"} {
				report, err := app.Verifier().Verify(ctx, sagalog.VerifyOptions{SagaID: saga})
				wantError(t, err, cause)
				if report.Valid || len(report.Findings) > 0 {
					t.Errorf("%s: got %+v", table, report.Report)
				}
				if table == "sagalog_entries" {
					_, err = j.Verify(ctx, sagalog.VerifyOptions{SagaID: saga})
					wantError(t, err, cause)
				}
			}
			_, err = app.Sealer().Seal(ctx)
			wantError(t, err, cause)
			if table != "sagalog_checkpoints" {
				_, err = j.Append(ctx, sagalog.Record{SagaID: "new", Phase: "X"})
				wantError(t, err, cause)
			}
			wantError(t, grant(t, owner.DB, role), "row-level security is on for "+table)
			owner.Expect()
			must(t, owner.Exec(`ALTER TABLE `+table+` DISABLE ROW LEVEL SECURITY`))
		}

		must(t, owner.Exec(`ALTER TABLE sagalog_entries ENABLE ROW LEVEL SECURITY; ALTER ROLE `+role+` BYPASSRLS`))
		must(t, grant(t, owner.DB, role))
		app.Expect()
	})
}

// A lock makes each kind of read take longer than the timeout.
func TestACheckOutlastsTheStatementTimeout(t *testing.T) {
	eachRoute(t, func(t *testing.T, owner *anchortest.Journal, role string, connect func() *anchortest.Journal) {
		must(t, owner.Exec(`ALTER ROLE `+role+` SET statement_timeout = 100`))
		if len(owner.Query(t, `SELECT name FROM pg_settings WHERE name = 'transaction_timeout'`)) > 0 {
			must(t, owner.Exec(`ALTER ROLE `+role+` SET transaction_timeout = 1000`))
		}
		app, ctx := connect(), t.Context()
		locker, err := pgx.Connect(ctx, owner.Location)
		must(t, err)
		defer locker.Close(ctx)
		for _, c := range []struct{ table, saga string }{{"sagalog_entries", ""}, {"sagalog_entries", "a"}, {"sagalog_leaves", ""}} {
			_, err := locker.Exec(ctx, `BEGIN; LOCK `+c.table)
			must(t, err)
			done := make(chan error, 1)
			go func() {
				report, err := app.Verifier().Verify(ctx, sagalog.VerifyOptions{SagaID: c.saga})
				if err == nil && !report.Valid {
					err = fmt.Errorf("got %+v", report.Report)
				}
				done <- err
			}()
			waitFor(t, owner.DB, `SELECT pid FROM pg_stat_activity
				WHERE usename = '`+role+`' AND wait_event_type = 'Lock' AND query_start < now() - interval '1.2s'`, done)
			_, err = locker.Exec(ctx, `COMMIT`)
			must(t, err)
			must(t, <-done)
		}
	})
}
