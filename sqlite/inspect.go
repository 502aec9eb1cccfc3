package sqlite

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/sagalog/sagalog/internal/store"
)

func (db *database) Inspect(ctx context.Context) (checks []store.Check, err error) {
	err = db.read(ctx, func(c *conn) error {
		for _, inspect := range []func(*conn) (store.Check, error){inspectTriggers, db.inspectSync, db.inspectAccess, inspectFile} {
			check, err := inspect(c)
			if err != nil {
				return err
			}
			checks = append(checks, check)
		}
		due, err := c.lastScrub()
		if due > 0 {
			checks = append(checks, store.Warning("erasure", "an erasure was cut short, so the bytes of its entries may still be in the file",
				"Run the same `sagalog erase` again."))
		}
		return err
	})
	return checks, err
}

// inspectTriggers compares the triggers with those of a new database of the same
// schema version, since one that keeps its name can still have been emptied.
func inspectTriggers(c *conn) (store.Check, error) {
	have, err := c.triggers()
	if err != nil {
		return store.Check{}, err
	}
	version, err := c.version()
	if err != nil {
		return store.Check{}, err
	}
	want, err := freshTriggers(version)
	if err != nil {
		return store.Check{}, err
	}
	var names, remedy []string
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if have[name] != want[name] {
			names = append(names, name)
			remedy = append(remedy, fmt.Sprintf("DROP TRIGGER IF EXISTS %s; %s;", name, want[name]))
		}
	}
	if len(names) > 0 {
		return store.Warning("triggers", "missing or changed: "+strings.Join(names, ", "),
			"Run `sagalog verify`, find out who did it, then run this SQL:\n"+strings.Join(remedy, "\n")), nil
	}
	return store.Passed("triggers", "UPDATE, DELETE and REPLACE are refused on the evidence"), nil
}

func freshTriggers(version int64) (_ map[string]string, err error) {
	migrations, err := store.LoadMigrations(migrationFiles)
	if err != nil {
		return nil, err
	}
	if version == store.VersionWithoutMACs {
		migrations = migrations[:version]
	}
	raw, err := sqlite3.Open(":memory:")
	if err != nil {
		return nil, err
	}
	c := &conn{raw, map[string]*sqlite3.Stmt{}}
	defer func() { err = errors.Join(err, c.close()) }()
	if err := c.Exec(strings.Join(migrations, "\n")); err != nil {
		return nil, err
	}
	return c.triggers()
}

// triggers maps the name of each trigger to its SQL, with the spacing folded.
func (c *conn) triggers() (map[string]string, error) {
	all := map[string]string{}
	return all, c.query(`SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'`, func(s *sqlite3.Stmt) bool {
		all[s.ColumnText(0)] = strings.Join(strings.Fields(s.ColumnText(1)), " ")
		return true
	})
}

// inspectSync checks only the journal mode. Syncing is a setting of each
// connection, so nobody else can turn it off for ours.
func (db *database) inspectSync(c *conn) (store.Check, error) {
	if db.inMemory {
		return store.Warning("sync", "the journal is in memory, and is lost when it is closed", "Outside a test, open a file with sqlite.Open."), nil
	}
	mode, err := c.texts(`PRAGMA journal_mode`)
	if err != nil {
		return store.Check{}, err
	}
	if mode[0] != "wal" && db.frozen == nil { // a frozen reader does not see the mode
		return store.Warning("sync", "the journal mode is "+mode[0]+", so readers and writers block each other",
			"Run `sagalog migrate`, which turns the write-ahead log back on."), nil
	}
	return store.Passed("sync", "each commit is synced to disk before it is acknowledged"), nil
}

func (db *database) inspectAccess(*conn) (store.Check, error) {
	const noRoles = "SQLite has no roles, so whoever can write the file can change the evidence"
	if db.inMemory {
		return store.Passed("access", "only this process can reach the journal"), nil
	}
	info, err := os.Stat(db.path)
	if db.location != nil {
		info, err = db.location.check() // the folder may have been renamed
	}
	if err != nil {
		return store.Check{}, err
	}
	switch perm := info.Mode().Perm(); {
	case runtime.GOOS == "windows":
		return store.Passed("access", "the file's access list was not examined; "+noRoles), nil
	case perm&0o022 != 0:
		return store.Warning("access", fmt.Sprintf("other users can write the file (mode %04o); %s", perm, noRoles), "Run `chmod 600` on it."), nil
	case perm&0o004 != 0:
		return store.Warning("access", fmt.Sprintf("every user can read the file (mode %04o)", perm), "Run `chmod 600` on it."), nil
	}
	return store.Passed("access", "no other user can write the file; "+noRoles), nil
}

// inspectFile runs SQLite's own check, which covers every table and index.
func inspectFile(c *conn) (store.Check, error) {
	problems, err := c.texts(`PRAGMA integrity_check(3)`)
	if errors.Is(err, sqlite3.CORRUPT) {
		problems = []string{err.Error()}
	} else if err != nil {
		return store.Check{}, err
	}
	if !slices.Equal(problems, []string{"ok"}) {
		return store.Warning("file", "SQLite finds damage: "+strings.Join(problems, "; "), "Keep this file, and restore a backup."), nil
	}
	return store.Passed("file", "the tables and their indexes agree"), nil
}
