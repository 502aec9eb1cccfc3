package store_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestTriggersRefuseChangesEvenToTheOwner(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		j := db.Journal(t)
		fill(t, j, 2, "s")
		for _, sql := range []string{
			`UPDATE sagalog_entries SET phase = 'X'`,
			`DELETE FROM sagalog_entries`,
			db.Pick(`REPLACE INTO sagalog_entries (saga_id, seq, tool_name, phase, recorded_at, hash, input, payload)
				VALUES ('s', 2, '', 'X', 0, '', x'', x'')`, `TRUNCATE sagalog_entries`),
			db.Pick(`REPLACE INTO sagalog_entries (id, saga_id, seq, tool_name, phase, recorded_at, hash, input, payload)
				VALUES (2, 'other', 1, '', 'X', 0, '', x'', x'')`,
				`INSERT INTO sagalog_entries SELECT * FROM sagalog_entries ON CONFLICT (id) DO UPDATE SET phase = 'X'`),
		} {
			if err := db.Exec(sql); err == nil || !strings.Contains(err.Error(), "append-only") {
				t.Errorf("%s: got %v", sql, err)
			}
		}
		if n := storetest.Intact(t, j); n != 2 {
			t.Errorf("%d entries are left", n)
		}
	})
}

func TestInspectFindsAMissingTriggerAndItsRemedyWorks(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string][2]string{
		"dropped": {`DROP TRIGGER sagalog_entries_no_update`, `DROP TRIGGER sagalog_entries_no_update ON sagalog_entries`},
		"turned off": {
			`DROP TRIGGER sagalog_entries_no_update; CREATE TRIGGER sagalog_entries_no_update BEFORE UPDATE ON sagalog_entries WHEN 0 BEGIN SELECT 1; END`,
			`ALTER TABLE sagalog_entries DISABLE TRIGGER sagalog_entries_no_update`,
		},
		"emptied": {
			`DROP TRIGGER sagalog_entries_no_update; CREATE TRIGGER sagalog_entries_no_update BEFORE UPDATE ON sagalog_entries BEGIN SELECT 1; END`,
			`CREATE OR REPLACE FUNCTION sagalog_refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storetest.Each(t, func(t *testing.T, db *storetest.DB) {
				s := db.Store(t)
				must(t, db.Exec(db.Pick(damage[0], damage[1])))
				c := storetest.Inspect(t, s, "triggers")
				if c.OK || !strings.Contains(c.Detail, "sagalog_entries_no_update") {
					t.Fatalf("got %+v", c)
				}
				_, remedy, _ := strings.Cut(c.Remedy, "\n")
				must(t, db.Exec(remedy))
				if c := storetest.Inspect(t, s, "triggers"); !c.OK {
					t.Errorf("after the remedy: %+v", c)
				}
			})
		})
	}
}

func TestANewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		db.Store(t)
		must(t, db.Exec(`DROP VIEW sagalog_schema; CREATE VIEW sagalog_schema AS SELECT 999 AS version`))
		_, writing := storetest.Open(t.Context(), db.Location)
		_, reading := db.OpenReadOnly(t.Context())
		for _, err := range []error{writing, reading} {
			if err == nil || !strings.Contains(err.Error(), "version 999") || !strings.Contains(err.Error(), "upgrade sagalog") {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestTheFirstSchemaIsUpgradedByAWriterOnly(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		first, err := os.ReadFile(filepath.Join(testenv.Root(), db.Pick("sqlite", "postgres"), "migrations", "001_entries.sql"))
		must(t, err)
		must(t, db.Exec(string(first)+fmt.Sprintf(`CREATE VIEW sagalog_schema AS SELECT 1 AS version;
			INSERT INTO sagalog_entries (saga_id, seq, tool_name, phase, hash, recorded_at, input, payload) VALUES ('s', 1, '', 'X', '%s', %s)`,
			linked("")[0].Hash, db.Pick(`1786095195686364, x'', x''`, `'2026-08-07T09:33:15.686364Z', '', ''`))))
		if _, err := db.OpenReadOnly(t.Context()); err == nil || !strings.Contains(err.Error(), "sagalog migrate") {
			t.Errorf("a reader: got %v", err)
		}
		j := db.AsApplication(t).Journal(t)
		fill(t, j, 1, "s")
		if n := storetest.Intact(t, j); n != 2 {
			t.Errorf("%d entries, want 2", n)
		}
	})
}

func TestReadingNeverCreatesOrWrites(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		if _, err := db.OpenReadOnly(t.Context()); !errors.Is(err, store.ErrNoJournal) {
			t.Errorf("without a database: got %v", err)
		}
		if _, err := os.Stat(db.Location); err == nil {
			t.Error("a file was created")
		}
		must(t, db.Exec(`CREATE TABLE orders (id integer); INSERT INTO orders VALUES (7)`))
		if _, err := db.OpenReadOnly(t.Context()); !errors.Is(err, store.ErrNoJournal) {
			t.Errorf("with only the user's tables: got %v", err)
		}
		fill(t, db.Journal(t), 1, "s")
		s, err := db.OpenReadOnly(t.Context())
		must(t, err)
		j := storetest.Journal(t, s)
		if _, err := j.Append(t.Context(), record("s", "x")); err == nil || !strings.Contains(err.Error(), "read-only") {
			t.Errorf("append: got %v", err)
		}
		if storetest.Intact(t, j) != 1 || !slices.Equal(db.Query(t, `SELECT id FROM orders`), []string{"7"}) {
			t.Error("the database was changed")
		}
	})
}
