// Package postgres keeps a journal in PostgreSQL, for many machines at once.
//
// The tables live in the first schema of the connection's search_path, beside
// your own. The store relies on no state in a session, so it works behind a
// pooler in transaction mode.
//
// To run sagas, a process needs the journal's secret, in SAGALOG_SECRET or from
// [sagalog.WithJournalSecret].
package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/keyring"
	"github.com/sagalog/sagalog/internal/store/pgurl"
)

// A database is a store.Store and a store.Granter.
type database struct {
	session
	pool            *pgxpool.Pool
	borrowed        bool // the pool is the caller's
	readOnly        bool
	strictIsolation atomic.Bool // sessions default to a higher isolation level than READ COMMITTED
	unanswered      sync.Map    // the tokens of the commits that got no answer

	shared      store.Shared
	withoutMACs atomic.Bool // it has the schema of the first release, and is only read
}

// Open connects to the database at url, a postgres:// URL as libpq reads it, and
// creates or migrates the schema if need be. With a current schema it needs
// only the rights that `sagalog migrate --grant` gives.
func Open(ctx context.Context, url string) (sagalog.Store, error) {
	return dial(ctx, url, false)
}

// OpenReadOnly connects to an existing journal, and neither creates nor
// migrates one. It needs only the right to SELECT, and works on a standby.
func OpenReadOnly(ctx context.Context, url string) (sagalog.Store, error) {
	return dial(ctx, url, true)
}

// OpenPool is [Open] on a pool of your own, which closing the store leaves open.
func OpenPool(ctx context.Context, pool *pgxpool.Pool) (sagalog.Store, error) {
	if pool.Config().ConnConfig.DescriptionCacheCapacity <= 0 {
		return nil, errors.New("open journal: the pool has description_cache_capacity=0; " +
			"leave that setting out, as the store needs this cache, which is safe behind a pooler")
	}
	return open(ctx, &database{pool: pool, borrowed: true})
}

func dial(ctx context.Context, url string, readOnly bool) (store.Store, error) {
	config, err := pgurl.Parse(url)
	if err != nil {
		return nil, fmt.Errorf("open journal: %w", err)
	}
	choosePrimary(&config.ConnConfig.Config, readOnly)
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("open journal: %w", err)
	}
	return open(ctx, &database{pool: pool, readOnly: readOnly})
}

func open(ctx context.Context, db *database) (store.Store, error) {
	db.session = session{autocommit{db.pool}}
	db.shared.Keyring = keyring.New(db, nil)
	if err := db.prepareSchema(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open journal in %s: %w", pgurl.Name(db.pool.Config()), err), db.Close())
	}
	return db, nil
}

func (db *database) Close() error {
	if !db.borrowed {
		db.pool.Close()
	}
	return nil
}
