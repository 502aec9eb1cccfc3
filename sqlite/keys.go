package sqlite

import (
	"context"
	"errors"

	"github.com/ncruces/go-sqlite3"

	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/keyring"
)

func (db *database) Shared() *store.Shared { return &db.shared }

// writePatiently is write for what has no queue to try it again.
func (db *database) writePatiently(ctx context.Context, fn func(*conn) error) error {
	for {
		if err := db.write(ctx, fn); !errors.Is(err, store.ErrBusy) || ctx.Err() != nil {
			return err
		}
	}
}

func (db *database) ReadKeys(ctx context.Context) (row keyring.Row, err error) {
	err = db.read(ctx, func(c *conn) error {
		sql := `SELECT version, wrapped FROM sagalog_keys`
		if db.withoutMACs.Load() { // another process may have upgraded it since
			version, err := c.version()
			if err != nil {
				return err
			}
			db.withoutMACs.Store(version == store.VersionWithoutMACs)
		}
		if db.withoutMACs.Load() {
			sql = `SELECT -1, x'' FROM sagalog_entries WHERE seq = 1 AND phase = 'STARTED' LIMIT 1`
		}
		return c.query(sql, func(s *sqlite3.Stmt) bool {
			row = keyring.Row{Version: s.ColumnInt64(0), Wrapped: s.ColumnBlob(1, nil)}
			return false
		})
	})
	return row, err
}

func (db *database) WriteKeys(ctx context.Context, was int64, row keyring.Row) (stored bool, err error) {
	err = db.writePatiently(ctx, func(c *conn) error {
		err := c.exec(`INSERT INTO sagalog_keys VALUES (1, ?2, ?3) ON CONFLICT DO UPDATE SET version = ?2, wrapped = ?3 WHERE version = ?1`,
			integer(was), integer(row.Version), blob(row.Wrapped))
		stored = c.Changes() > 0
		return err
	})
	return stored, err
}

func (db *database) Vouchers(ctx context.Context, sagaIDs []string) (all []keyring.Voucher, err error) {
	if db.withoutMACs.Load() {
		return nil, nil
	}
	err = db.queryEach(ctx, sagaIDs, `SELECT seq, mac FROM sagalog_vouchers WHERE saga_id = ?1`, func(id string, s *sqlite3.Stmt) {
		all = append(all, keyring.Voucher{SagaID: id, Seq: s.ColumnInt64(0), MAC: s.ColumnBlob(1, nil)})
	})
	return all, err
}

// queryEach runs a query once for each saga, and calls row for all their rows.
func (db *database) queryEach(ctx context.Context, sagaIDs []string, sql string, row func(sagaID string, s *sqlite3.Stmt)) error {
	return db.read(ctx, func(c *conn) error {
		for _, id := range sagaIDs {
			if err := c.query(sql, func(s *sqlite3.Stmt) bool { row(id, s); return true }, text(id)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (db *database) AddVouchers(ctx context.Context, vouchers []keyring.Voucher) error {
	return db.writePatiently(ctx, func(c *conn) error {
		for _, v := range vouchers {
			if err := c.exec(`INSERT OR IGNORE INTO sagalog_vouchers VALUES (?, ?, ?)`, text(v.SagaID), integer(v.Seq), blob(v.MAC)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (db *database) StartedAfter(ctx context.Context, after string, n int) (ids []string, err error) {
	err = db.read(ctx, func(c *conn) error {
		ids, err = c.texts(`SELECT saga_id FROM sagalog_entries
			WHERE saga_id > ? AND +seq = 1 AND phase = 'STARTED' AND typeof(saga_id) = 'text' ORDER BY saga_id LIMIT ?`, text(after), limit(n))
		return err
	})
	return ids, err
}

func (db *database) SignedHeads(ctx context.Context, sagaIDs []string) (heads []store.SignedHead, err error) {
	err = db.queryEach(ctx, sagaIDs, `
		SELECT seq, hash, `+db.macColumn()+` FROM sagalog_entries e
		WHERE saga_id = ?1 AND (SELECT phase FROM sagalog_entries WHERE saga_id = ?1 AND seq = 1) = 'STARTED' ORDER BY seq DESC LIMIT 1`,
		func(id string, s *sqlite3.Stmt) {
			h := store.SignedHead{SagaID: id, MAC: s.ColumnBlob(2, nil)}
			h.Seq, h.Hash = s.ColumnInt64(0), s.ColumnText(1)
			heads = append(heads, h)
		})
	return heads, err
}

func (db *database) macColumn() string {
	if db.withoutMACs.Load() {
		return "NULL"
	}
	return "e.mac"
}
