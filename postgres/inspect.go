package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/sagalog/sagalog/internal/store"
)

// A trigger refuses one operation on one table.
type trigger struct{ table, operation, level, function string }

var triggers = []trigger{
	{"sagalog_entries", "UPDATE", "STATEMENT", "sagalog_refuse"},
	{"sagalog_entries", "DELETE", "ROW", "sagalog_refuse_unless_erased"},
	{"sagalog_entries", "TRUNCATE", "STATEMENT", "sagalog_refuse"},
	{"sagalog_leaves", "UPDATE", "STATEMENT", "sagalog_refuse"},
	{"sagalog_leaves", "DELETE", "STATEMENT", "sagalog_refuse"},
	{"sagalog_leaves", "TRUNCATE", "STATEMENT", "sagalog_refuse"},
	{"sagalog_checkpoints", "UPDATE", "STATEMENT", "sagalog_refuse"},
	{"sagalog_checkpoints", "DELETE", "STATEMENT", "sagalog_refuse"},
	{"sagalog_checkpoints", "TRUNCATE", "STATEMENT", "sagalog_refuse"},
}

func (db *database) Inspect(ctx context.Context) (checks []store.Check, _ error) {
	for _, inspect := range []func(context.Context) (store.Check, error){db.inspectRole, db.inspectWriters, db.inspectTriggers, db.inspectSync} {
		check, err := inspect(ctx)
		if err != nil {
			return nil, err
		}
		checks = append(checks, check)
	}
	return checks, nil
}

func (s session) inspectRole(ctx context.Context) (store.Check, error) {
	role, err := value[string](ctx, s, `SELECT session_user::text`)
	if err != nil {
		return store.Check{}, err
	}
	unsafe, err := s.unsafeRights(ctx, role)
	if len(unsafe) > 0 {
		return store.Warning("role", fmt.Sprintf("role %q can change the evidence, because it %s", role, strings.Join(unsafe, ", and ")),
			"Give the application a role of its own: run CREATE ROLE agent LOGIN, then `sagalog migrate --grant agent` as the owner."), err
	}
	return store.Passed("role", fmt.Sprintf("role %q cannot update, delete or truncate the evidence", role)), err
}

// inspectTriggers looks at what each trigger does, since one that keeps its
// name can still have been turned off, narrowed or emptied.
func (s session) inspectTriggers(ctx context.Context) (store.Check, error) {
	migrations, err := store.LoadMigrations(migrationFiles)
	if err != nil {
		return store.Check{}, err
	}
	var names, remedy []string
	for _, t := range triggers {
		name := t.table + "_no_" + strings.ToLower(t.operation)
		bodies, err := values[string](ctx, s, `
			SELECT prosrc FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid
			WHERE tgrelid = $1::text::regclass AND tgname = $2::text AND proname = $3::text
			  AND tgenabled IN ('O', 'A') AND tgqual IS NULL
			  AND strpos(pg_get_triggerdef(t.oid), ' BEFORE ' || $4 || ' ON ') > 0`, t.table, name, t.function, t.operation)
		if err != nil {
			return store.Check{}, err
		}
		function := functionSource(migrations, t.function)
		if len(bodies) == 1 && strings.HasSuffix(foldSpaces(function), foldSpaces("$$"+bodies[0]+"$$;")) {
			continue
		}
		names = append(names, name)
		if len(bodies) == 1 {
			remedy = append(remedy, foldSpaces(strings.Replace(function, "CREATE", "CREATE OR REPLACE", 1)))
		} else {
			remedy = append(remedy, fmt.Sprintf("CREATE OR REPLACE TRIGGER %s BEFORE %s ON %s FOR EACH %s EXECUTE FUNCTION %s();",
				name, t.operation, t.table, t.level, t.function))
		}
	}
	if len(names) > 0 {
		return store.Warning("triggers", "missing, disabled or changed: "+strings.Join(names, ", "),
			"Run `sagalog verify`, find out who did it, then run this SQL as the owner:\n"+strings.Join(remedy, "\n")), nil
	}
	return store.Passed("triggers", "UPDATE, DELETE and TRUNCATE are refused on the evidence"), nil
}

// functionSource returns the last statement of the migrations that creates the function.
func functionSource(migrations store.Migrations, name string) string {
	all := strings.Join(migrations, "\n")
	source, _, _ := strings.Cut(all[strings.LastIndex(all, "CREATE FUNCTION "+name+"("):], "$$;")
	return source + "$$;"
}

func foldSpaces(sql string) string { return strings.Join(strings.Fields(sql), " ") }

// onNeon is true on Neon, whose server keeps nothing on its own disk. A commit
// there waits for storage servers, as it would for a synchronous standby.
const onNeon = `coalesce(current_setting('neon.timeline_id', true), '') <> ''`

func (s session) inspectSync(ctx context.Context) (store.Check, error) {
	var details, remedies []string
	for _, risk := range []struct{ condition, detail, remedy string }{
		{`current_setting('fsync') = 'off' AND NOT ` + onNeon, "fsync is off, so a power cut loses acknowledged entries",
			"Set fsync = on in postgresql.conf."},
		{`current_setting('full_page_writes') = 'off' AND NOT ` + onNeon, "full_page_writes is off, so a power cut can tear a page",
			"Set full_page_writes = on, unless the file system cannot tear one."},
		{`current_setting('synchronous_commit') = 'off'`, "synchronous_commit is off; sagalog turns it on for its own commits, but a crash can lose the writes that they describe",
			"Set synchronous_commit = on for the server, the database and the role."},
		{`current_setting('synchronous_commit') = 'local' AND ` + onNeon, "synchronous_commit is local, so a commit does not wait for Neon's storage",
			"Set synchronous_commit = on for the database and the role."},
		{`(SELECT relpersistence <> 'p' FROM pg_class WHERE oid = 'sagalog_entries'::regclass)`, "sagalog_entries is unlogged, so a crash empties it",
			"Run ALTER TABLE sagalog_entries SET LOGGED as the owner."},
	} {
		found, err := value[bool](ctx, s, "SELECT "+risk.condition)
		if err != nil {
			return store.Check{}, err
		}
		if found {
			details, remedies = append(details, risk.detail), append(remedies, risk.remedy)
		}
	}
	if len(details) > 0 {
		return store.Warning("sync", strings.Join(details, ". "), strings.Join(remedies, "\n")), nil
	}
	return store.Passed("sync", "each commit is synced to disk before it is acknowledged"), nil
}
