package postgres

import (
	"context"
	"embed"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sagalog/sagalog/internal/store"
)

//go:embed migrations
var migrationFiles embed.FS

// prepareSchema refuses a database that this program cannot use and, if it may
// write, creates or migrates the schema.
func (db *database) prepareSchema(ctx context.Context) error {
	// With another encoding, two clients could read different bytes for one saga id.
	others, err := values[string](ctx, db.session, `
		SELECT name || ' is ' || current_setting(name) FROM unnest(ARRAY['server_encoding', 'client_encoding']) AS name
		WHERE current_setting(name) NOT IN ('UTF8', 'SQL_ASCII')`)
	if err != nil {
		return err
	}
	if len(others) > 0 {
		return fmt.Errorf("%s, and a journal needs UTF8", others[0])
	}
	migrations, err := store.LoadMigrations(migrationFiles)
	if err != nil {
		return err
	}
	var upgrading bool
	pending := func(s session) (string, error) {
		version, err := s.version(ctx)
		if err != nil {
			return "", err
		}
		upgrading = version > 0
		db.withoutMACs.Store(db.readOnly && version == store.VersionWithoutMACs)
		return migrations.Pending(version, db.readOnly, "CREATE OR REPLACE VIEW")
	}
	if script, err := pending(db.session); script == "" {
		return err
	}
	return db.transaction(ctx, `SELECT pg_advisory_xact_lock(1935763297, 0)`, func(s session, tx pgx.Tx) error {
		script, err := pending(s) // another process may have been quicker
		if script == "" {
			return err
		}
		// A later migration must add to the journal where it is, not first on the path.
		if err := s.exec(ctx, `SELECT set_config('search_path', relnamespace::regnamespace::text, true)
			FROM pg_class WHERE oid = to_regclass('sagalog_schema')`); err != nil {
			return err
		}
		if _, err := tx.Conn().PgConn().Exec(ctx, script).ReadAll(); hasCode(err, "42501") && upgrading {
			return fmt.Errorf("the schema needs an upgrade: set SAGALOG_SECRET, and run `sagalog migrate --vouch` as the owner of the tables: %w", err)
		} else if err != nil {
			return fmt.Errorf("set up the schema: %w", explain(err))
		}
		return nil
	})
}

// version is 0 for a database without a journal on its search_path.
func (s session) version(ctx context.Context) (int64, error) {
	// Unlike to_regclass, this sees a view that was committed a moment ago.
	found, err := value[bool](ctx, s, `SELECT EXISTS (
		SELECT FROM pg_class WHERE relname = 'sagalog_schema' AND pg_table_is_visible(oid))`)
	if !found {
		return 0, err
	}
	return value[int64](ctx, s, `SELECT version::bigint FROM sagalog_schema`)
}
