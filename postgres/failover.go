package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sagalog/sagalog/internal/backoff"
	"github.com/sagalog/sagalog/internal/store"
)

// requireWritable fails a read-only transaction at its start, where it can still be tried again.
const requireWritable = `DO $$ BEGIN
	IF current_setting('transaction_read_only')::boolean THEN
		RAISE read_only_sql_transaction USING MESSAGE = 'cannot write in a read-only transaction';
	END IF;
END $$`

// choosePrimary makes a URL with several hosts mean their primary, unless it asks
// for a certain kind of server. By default pgx takes the first host that answers.
// A pool could then mix the primary with a standby that is behind, whose missing
// rows would look deleted.
func choosePrimary(config *pgconn.Config, readOnly bool) {
	isOther := func(f *pgconn.FallbackConfig) bool { return f.Host != config.Host || f.Port != config.Port }
	if config.ValidateConnect != nil || !slices.ContainsFunc(config.Fallbacks, isOther) {
		return
	}
	config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	if readOnly { // an auditor's sessions may be read-only on the primary too
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
	}
}

// retryReadOnly runs write again on a new connection while the server refuses it
// as read-only. After store.LockWait it leaves the waiting to its caller.
func (db *database) retryReadOnly(ctx context.Context, write func() error) error {
	deadline := time.Now().Add(store.LockWait)
	for try := 1; ; try++ {
		err := write()
		if !hasCode(err, readOnlyTransaction) {
			return err
		}
		db.dropConnections(ctx)
		if time.Now().After(deadline) {
			return err
		}
		time.Sleep(backoff.Pause(try, 10*time.Millisecond, store.LockWait/4))
	}
}

// dropConnections replaces the pool's connections, which can stay read-only for
// as long as they live: their server is no longer the primary, or they began
// under a setting that has since been lifted.
func (db *database) dropConnections(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, store.LockWait)
	defer cancel()
	for _, pooled := range db.pool.AcquireAllIdle(ctx) {
		// A pooler keeps its own connection to the server, unless the client leaves in a transaction.
		_ = pooled.Conn().PgConn().Exec(ctx, "BEGIN").Close() // the connection is dropped either way
		pooled.Release()
	}
	db.pool.Reset()
}
