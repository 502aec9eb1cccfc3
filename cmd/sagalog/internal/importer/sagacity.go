package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/jsonl"
	"github.com/sagalog/sagalog/internal/store/pgurl"
)

// ReadSagacity passes each entry of the table at url to add. zone is that of the JVM,
// or nil if the user named none. If the hashes show that the zone is wrong,
// the error suggests a better one, and what was added must be thrown away. If
// they only suggest it, the warning does.
//
// The table holds the wall clock of the JVM that wrote it, without a zone, while
// the hash covers the true instant. So reading it takes the zone, and the hash
// tells whether the zone is right.
func ReadSagacity(ctx context.Context, url string, zone *time.Location, add func(*chain.Entry) error) (warning string, _ error) {
	url = strings.TrimPrefix(url, "jdbc:")
	if !pgurl.Is(url) {
		return "", errors.New("give Sagacity's database as a postgres:// URL; restore a dump into one first, with psql")
	}
	config, err := pgurl.Parse(url)
	if err != nil {
		return "", err
	}
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	config.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err == nil {
		defer conn.Close(ctx)
		warning, err = readTable(ctx, conn, zone, add)
	}
	if err != nil {
		return "", fmt.Errorf("read Sagacity's table in %s: %w", pgurl.Name(config), err)
	}
	return warning, nil
}

func readTable(ctx context.Context, conn *pgx.Conn, zone *time.Location, add func(*chain.Entry) error) (warning string, _ error) {
	rows, _ := conn.Query(ctx, `SELECT attname || ' ' || atttypid::regtype FROM pg_attribute WHERE attrelid = to_regclass('side_effect_journal')`)
	columns, err := pgx.CollectRows(rows, pgx.RowTo[string])
	switch {
	case err != nil:
		return "", err
	case len(columns) == 0:
		return "", errors.New("there is no table side_effect_journal; if it is in another schema, add ?search_path=SCHEMA to the URL")
	case slices.ContainsFunc(columns, func(c string) bool { return strings.HasPrefix(c, "phase_data ") }):
		// The column's name is inferred from the key in that format's exports.
		return "", jsonl.ErrLaterFormat
	case slices.Contains(columns, "timestamp timestamp with time zone"):
		zone = time.UTC // the column was converted, and holds instants
	}

	// A policy that hides rows would otherwise make the import shorter, without a word.
	// This is no parameter of the connection, since a pooler refuses those that it does not know.
	if _, err := conn.Exec(ctx, `BEGIN READ ONLY; SET LOCAL row_security = off`); err != nil {
		return "", err
	}
	var e, prev chain.Entry
	var input, payload string
	clock := wallClock{zone: zone, proven: map[dayAtOffset]time.Time{}}
	rows, _ = conn.Query(ctx, `SELECT saga_id, seq, tool_name, phase, input, payload, "timestamp", hash
		FROM side_effect_journal ORDER BY saga_id, seq`)
	tag, err := pgx.ForEachRow(rows, []any{&e.SagaID, &e.Seq, &e.ToolName, &e.Phase, &input, &payload, &e.Time, &e.Hash}, func() error {
		e.Input, e.Payload = []byte(input), []byte(payload)
		if e.SagaID != prev.SagaID {
			prev.Hash = chain.Genesis
		}
		clock.resolve(&e, prev.Hash)
		prev = e
		return add(&e)
	})
	var refusal *pgconn.PgError
	if errors.As(err, &refusal) && refusal.Routine == "check_enable_rls" { // its code is that of any missing right
		return "", fmt.Errorf("row-level security could hide entries from this role, so import as one with BYPASSRLS: %w", err)
	} else if err != nil {
		return "", err
	}
	if tag.RowsAffected() == 0 {
		return "", errors.New("side_effect_journal holds no entry")
	}
	return clock.checkZone()
}
