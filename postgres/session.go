package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// overrides starts each transaction, and lasts until its end.
//
// Rows that row-level security hides would look deleted. With row_security off,
// PostgreSQL fails the statement instead. The time limits of a database or a
// role suit an application's queries, and not a read of the whole journal, so
// only the caller's context limits a statement. PostgreSQL 17 added the second limit.
const overrides = `SELECT set_config('row_security', 'off', true), set_config('statement_timeout', '0', true),
	CASE WHEN current_setting('transaction_timeout', true) <> '0' THEN set_config('transaction_timeout', '0', true) END`

// overrideTries is how often overrides is sent, since a very short statement_timeout can cancel even that.
const overrideTries = 5

// A session runs statements, on the pool or in a transaction.
type session struct {
	on interface {
		Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	}
}

// query never names a prepared statement, whatever the pool's default. Its
// error comes with the rows.
func (s session) query(ctx context.Context, sql string, args ...any) pgx.Rows {
	rows, _ := s.on.Query(ctx, sql, append([]any{pgx.QueryExecModeCacheDescribe}, args...)...)
	return rows
}

func (s session) exec(ctx context.Context, sql string, args ...any) error {
	rows := s.query(ctx, sql, args...)
	rows.Close()
	return explain(rows.Err())
}

// value returns the one column of a query's one row.
func value[T any](ctx context.Context, s session, sql string, args ...any) (T, error) {
	v, err := pgx.CollectOneRow(s.query(ctx, sql, args...), pgx.RowTo[T])
	return v, explain(err)
}

// values returns the one column of each row.
func values[T any](ctx context.Context, s session, sql string, args ...any) ([]T, error) {
	all, err := pgx.CollectRows(s.query(ctx, sql, args...), pgx.RowTo[T])
	return all, explain(err)
}

// begin starts a transaction with the overrides, and runs the statements in setUp.
func (db *database) begin(ctx context.Context, setUp string) (pgx.Tx, error) {
	options := pgx.TxOptions{
		BeginQuery: `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0; ` + overrides + `; ` + setUp,
	}
	for try := 1; ; try++ {
		tx, err := db.pool.BeginTx(ctx, options)
		if !hasCode(err, queryCanceled) || try == overrideTries {
			return tx, explain(err)
		}
	}
}

// transaction runs fn after the statements in setUp, and commits if it returns
// nil. A client that freezes inside it is cut off, and so gives up its locks.
func (db *database) transaction(ctx context.Context, setUp string, fn func(session, pgx.Tx) error) error {
	if db.readOnly {
		return errReadOnly
	}
	var tx pgx.Tx
	err := db.retryReadOnly(ctx, func() (err error) {
		tx, err = db.begin(ctx, `SET LOCAL idle_in_transaction_session_timeout = '30s'; `+requireWritable+`; `+setUp)
		return err
	})
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx) //nolint:errcheck // pgx closes a connection that cannot roll back
	if err := fn(session{tx}, tx); err != nil {
		return err
	}
	return explainCommit(tx.Commit(ctx))
}
