package sqlite

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sagalog/sagalog/internal/store"
)

//go:embed migrations
var migrationFiles embed.FS

// prepareSchema refuses a schema that this program cannot use and, if it may
// write, creates or migrates it.
func (db *database) prepareSchema(ctx context.Context) error {
	migrations, err := store.LoadMigrations(migrationFiles)
	if err != nil {
		return err
	}
	pending := func(c *conn) (string, error) {
		version, err := c.version()
		if err != nil {
			return "", err
		}
		db.withoutMACs.Store(db.writer == nil && version == store.VersionWithoutMACs)
		return migrations.Pending(version, db.writer == nil, "DROP VIEW sagalog_schema; CREATE VIEW")
	}
	if db.writer == nil {
		return db.read(ctx, func(c *conn) error {
			_, err := pending(c)
			return err
		})
	}
	for {
		err := db.writer.use(ctx, func(c *conn) error {
			script, err := pending(c)
			if err == nil && !db.inMemory {
				err = c.useWAL()
			}
			if err != nil || script == "" {
				return err
			}
			return c.transaction(func(c *conn) error {
				// Another process may have been quicker.
				script, err = pending(c)
				if err != nil {
					return err
				}
				return c.Exec(script)
			})
		})
		// Processes that switch to WAL at the same time get ErrBusy at once, whatever the timeout.
		if !errors.Is(err, store.ErrBusy) || ctx.Err() != nil {
			return err
		}
		time.Sleep(rand.N(20 * time.Millisecond))
	}
}

// version is 0 for a database without a journal.
func (c *conn) version() (int64, error) {
	n, err := c.number(`SELECT count(*) FROM sqlite_schema WHERE name = 'sagalog_schema'`)
	if n == 0 || err != nil {
		return 0, err
	}
	return c.number(`SELECT version FROM sagalog_schema`)
}

func (c *conn) useWAL() error {
	mode, err := c.texts(`PRAGMA journal_mode = WAL`)
	if err == nil && mode[0] != "wal" {
		return fmt.Errorf("this file system cannot hold a write-ahead log (the journal mode stays %q): use a local disk", mode[0])
	}
	return err
}
