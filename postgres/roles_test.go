package postgres_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/test/pgtest"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/postgres"
)

// owned returns a database as seen by its owner, who is no superuser.
func owned(t *testing.T) (superuser, owner *storetest.DB) {
	t.Helper()
	role := pgtest.Shared(t).NewRole(t)
	db := storetest.On(t, pgtest.Shared(t), "OWNER "+role)
	return db, as(db, role)
}

func as(db *storetest.DB, role string) *storetest.DB {
	return &storetest.DB{Location: db.Server.URL(role, db.Name), Server: db.Server, Name: db.Name}
}

func grant(t *testing.T, db *storetest.DB, role string) error {
	t.Helper()
	return db.Store(t).(store.Granter).Grant(t.Context(), role)
}

func TestTheGrantedRoleDoesAllItsWorkAndChangesNothing(t *testing.T) {
	t.Parallel()
	superuser, owner := owned(t)
	must(t, owner.Exec(`REVOKE ALL ON SCHEMA public FROM PUBLIC; ALTER DEFAULT PRIVILEGES REVOKE ALL ON FUNCTIONS FROM PUBLIC`))
	app := owner.AsApplication(t)
	work(t, app.Store(t), app.Store(t))
	if got := app.Query(t, `SELECT input FROM sagalog_entries_text WHERE saga_id = 'imported'`); len(got) != 1 || got[0] != "é" {
		t.Errorf("the view shows %q", got)
	}
	for _, name := range []string{"role", "writers", "triggers", "sync"} {
		if c := storetest.Inspect(t, app.Store(t), name); !c.OK {
			t.Errorf("got %+v", c)
		}
	}

	// Without the triggers, so that it is the role that is refused.
	must(t, superuser.Exec(`ALTER TABLE sagalog_entries DISABLE TRIGGER ALL`))
	for _, sql := range []string{
		`UPDATE sagalog_entries SET phase = 'X'`,
		`DELETE FROM sagalog_entries`,
		`TRUNCATE sagalog_entries`,
		`UPDATE sagalog_entries_text SET phase = 'X'`,
		`DELETE FROM sagalog_entries_text`,
		`INSERT INTO sagalog_entries SELECT * FROM sagalog_entries ON CONFLICT (id) DO UPDATE SET phase = 'X'`,
		`ALTER TABLE sagalog_entries ENABLE TRIGGER USER`,
		`DROP TABLE sagalog_entries CASCADE`,
		`DROP FUNCTION sagalog_refuse CASCADE`,
		`SET session_replication_role = replica`,
	} {
		err := app.Exec(sql)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "42501" {
			t.Errorf("%s: got %v", sql, err)
		}
	}
}

func TestGrantTakesAwayWhatTheRoleHadBefore(t *testing.T) {
	t.Parallel()
	db := storetest.New(t, "postgres")
	role := `Agent "` + db.Name + `"; --`
	const quoted = `"Agent ""%s""; --"`
	must(t, db.Exec(strings.ReplaceAll(`CREATE ROLE `+quoted+` LOGIN; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO `+quoted, "%s", db.Name)))
	must(t, grant(t, db, role))
	if c := storetest.Inspect(t, as(db, role).Store(t), "role"); !c.OK {
		t.Errorf("got %+v", c)
	}
}

func TestARoleThatCanChangeEvidenceIsWarnedOfAndNotGranted(t *testing.T) {
	t.Parallel()
	for sql, want := range map[string]string{
		`ALTER ROLE $app SUPERUSER`:                                               "is a superuser",
		`ALTER TABLE sagalog_entries OWNER TO $app`:                               "owns sagalog_entries",
		`ALTER DATABASE $db OWNER TO $app; ALTER SCHEMA public OWNER TO postgres`: "owns the database",
		`ALTER SCHEMA public OWNER TO $app`:                                       "owns the schema public",
		`GRANT TRUNCATE ON sagalog_entries TO PUBLIC`:                             "has TRUNCATE on sagalog_entries",
		`GRANT UPDATE (payload) ON sagalog_entries TO PUBLIC`:                     "has UPDATE on sagalog_entries",
		`GRANT pg_write_all_data TO $app`:                                         "has DELETE on sagalog_entries",
		`GRANT pg_execute_server_program TO $app`:                                 "is a member of pg_execute_server_program",
		`CREATE ROLE group_$app; GRANT DELETE ON sagalog_entries TO group_$app; ALTER ROLE $app NOINHERIT; GRANT group_$app TO $app`: "has DELETE on sagalog_entries",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			db := storetest.New(t, "postgres")
			role := db.Server.NewRole(t)
			must(t, grant(t, db, role))
			must(t, db.Exec(strings.NewReplacer("$app", role, "$db", db.Name).Replace(sql)))
			if c := storetest.Inspect(t, as(db, role).Store(t), "role"); c.OK || !strings.Contains(c.Detail, want) || !strings.Contains(c.Remedy, "--grant") {
				t.Errorf("got %+v", c)
			}
			wantError(t, grant(t, db, role), want)
		})
	}
}

func TestAnotherRoleThatCanWriteIsNamedUntilTheRemedyIsRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ beforeSchema, afterSchema, want string }{
		"default privileges": {
			beforeSchema: `ALTER DEFAULT PRIVILEGES GRANT SELECT, INSERT ON TABLES TO $other; ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO $other`,
			want:         "$other has INSERT from the owner's default privileges",
		},
		"default privileges of the schema": {
			beforeSchema: `ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT INSERT ON TABLES TO PUBLIC`,
			want:         "PUBLIC has INSERT from the owner's default privileges",
		},
		"a column": {afterSchema: `GRANT INSERT (saga_id) ON sagalog_leaves TO $other`, want: "$other has INSERT"},
		"the view": {afterSchema: `GRANT UPDATE ON sagalog_entries_text TO $other`, want: "$other has UPDATE"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, owner := owned(t)
			app, second := owner.Server.NewRole(t), owner.Server.NewRole(t)
			fill := strings.NewReplacer("$other", owner.Server.NewRole(t)).Replace
			must(t, owner.Exec(fill(c.beforeSchema)))
			s := owner.Store(t)
			must(t, owner.Exec(fill(c.afterSchema)))
			wantError(t, grant(t, owner, app), fill(c.want))
			check := storetest.Inspect(t, s, "writers")
			if check.OK || !strings.HasSuffix(check.Detail, fill(c.want)) {
				t.Fatalf("got %+v", check)
			}

			_, remedy, _ := strings.Cut(check.Remedy, "\n")
			must(t, owner.Exec(remedy))
			must(t, grant(t, owner, app))
			must(t, grant(t, owner, second))
			check = storetest.Inspect(t, as(owner, app).Store(t), "writers")
			if !check.OK || !strings.Contains(check.Detail, app) || !strings.Contains(check.Detail, second) {
				t.Errorf("after the remedy, got %+v", check)
			}
		})
	}
}

func TestMissingRightsAreExplained(t *testing.T) {
	t.Parallel()
	db := storetest.New(t, "postgres")
	role := db.Server.NewRole(t)
	must(t, db.Exec(`REVOKE CREATE ON SCHEMA public FROM PUBLIC`))
	_, err := postgres.Open(t.Context(), as(db, role).Location)
	wantError(t, err, "sagalog migrate --grant")
	wantError(t, grant(t, db, "nobody"), `CREATE ROLE "nobody"`)
	_, err = postgres.Open(t.Context(), as(db, role).Location)
	wantError(t, err, "sagalog migrate --grant")
	wantError(t, grant(t, db.AsApplication(t), role), "only the owner")
}

func TestAnAuditorNeedsOnlySelect(t *testing.T) {
	t.Parallel()
	db := storetest.New(t, "postgres")
	want := work(t, db.Store(t), db.Store(t))
	role := db.Server.NewRole(t)
	must(t, db.Exec(`GRANT SELECT ON ALL TABLES IN SCHEMA public TO `+role+`; ALTER ROLE `+role+` SET default_transaction_read_only = on`))
	s, err := as(db, role).OpenReadOnly(t.Context())
	must(t, err)
	if n := storetest.Intact(t, storetest.Journal(t, s)); n != want || !storetest.Inspect(t, s, "role").OK {
		t.Errorf("verified %d of %d entries, and the role is %+v", n, want, storetest.Inspect(t, s, "role"))
	}
}
