package postgres

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// autocommit runs each statement in a transaction of its own, with the overrides.
// It sends both in one batch, which takes one round trip and which a pooler gives
// to one session. A pgx.Batch would not do, as its pool decides whether it names
// prepared statements and in which format the rows come.
type autocommit struct{ pool *pgxpool.Pool }

// Query returns rows in the binary format, and ignores pgx's options among args.
func (a autocommit) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	args = slices.DeleteFunc(slices.Clone(args), isQueryOption)
	pooled, err := a.pool.Acquire(ctx)
	if err != nil {
		return failedRows(err)
	}
	for try := 1; ; try++ {
		rows, err := sendWithOverrides(ctx, pooled, sql, args)
		if err == nil {
			return rows, nil
		}
		if !hasCode(err, queryCanceled) || try == overrideTries {
			pooled.Release()
			return failedRows(err)
		}
	}
}

func isQueryOption(arg any) bool {
	switch arg.(type) {
	case pgx.QueryExecMode, pgx.QueryResultFormats:
		return true
	}
	return false
}

func failedRows(err error) (pgx.Rows, error) {
	return pgx.FailedBatchResults(new(pgx.Batch), err).Query()
}

func sendWithOverrides(ctx context.Context, pooled *pgxpool.Conn, sql string, args []any) (pgx.Rows, error) {
	conn := pooled.Conn()
	var params pgx.ExtendedQueryBuilder
	if err := params.Build(conn.TypeMap(), nil, args); err != nil {
		return nil, err
	}
	var batch pgconn.Batch
	batch.ExecParams(overrides, nil, nil, nil, nil)
	batch.ExecParams(sql, params.ParamValues, nil, params.ParamFormats, allBinary)
	results := conn.PgConn().ExecBatch(ctx, &batch)
	if results.NextResult() {
		_, err := results.ResultReader().Close()
		if err == nil && results.NextResult() {
			return &batchRows{Rows: pgx.RowsFromResultReader(conn.TypeMap(), results.ResultReader()), results: results, pooled: pooled}, nil
		}
	}
	return nil, cmp.Or(results.Close(), pgx.ErrNoRows)
}

// batchRows are the rows of the last statement of a batch. They hold the connection until they end.
type batchRows struct {
	pgx.Rows
	results *pgconn.MultiResultReader // nil once the rows are closed
	pooled  *pgxpool.Conn
	err     error // of the batch, whose commit can fail after the last row
}

func (r *batchRows) Next() bool {
	more := r.Rows.Next()
	if !more {
		r.Close()
	}
	return more
}

func (r *batchRows) Close() {
	if r.results == nil {
		return
	}
	r.Rows.Close()
	r.err = r.results.Close()
	r.results = nil
	r.pooled.Release()
}

func (r *batchRows) Err() error { return cmp.Or(r.Rows.Err(), r.err) }
