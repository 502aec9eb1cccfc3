package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/keyring"
)

func (db *database) Shared() *store.Shared { return &db.shared }

func (db *database) ReadKeys(ctx context.Context) (keyring.Row, error) {
	sql := `SELECT version::bigint, wrapped::bytea FROM sagalog_keys WHERE id = 1`
	if db.withoutMACs.Load() { // another process may have upgraded it since
		version, err := db.version(ctx)
		if err != nil {
			return keyring.Row{}, err
		}
		db.withoutMACs.Store(version == store.VersionWithoutMACs)
	}
	if db.withoutMACs.Load() {
		sql = `SELECT -1::bigint, ''::bytea FROM sagalog_entries WHERE seq = 1 AND phase = 'STARTED' LIMIT 1`
	}
	row, err := pgx.CollectOneRow(db.query(ctx, sql), pgx.RowToStructByPos[keyring.Row])
	if errors.Is(err, pgx.ErrNoRows) {
		return keyring.Row{}, nil
	}
	return row, explain(err)
}

func (db *database) WriteKeys(ctx context.Context, was int64, row keyring.Row) (stored bool, _ error) {
	sql := `UPDATE sagalog_keys SET version = $2, wrapped = $3 WHERE id = 1 AND version = $1 RETURNING true`
	if was == 0 {
		sql = `INSERT INTO sagalog_keys (version, wrapped) SELECT $2, $3 WHERE $1::bigint = 0 ON CONFLICT DO NOTHING RETURNING true`
	}
	err := db.transaction(ctx, `SELECT sagalog_lock(true)`, func(s session, _ pgx.Tx) error {
		changed, err := values[bool](ctx, s, sql, was, row.Version, row.Wrapped)
		stored = len(changed) > 0
		return err
	})
	if hasCode(err, "42501") && was != 0 {
		return false, fmt.Errorf("only the owner of the journal's tables can change its keys: connect as that role: %w", errors.Unwrap(err))
	}
	return stored, err
}

func (db *database) Vouchers(ctx context.Context, sagaIDs []string) ([]keyring.Voucher, error) {
	if db.withoutMACs.Load() {
		return nil, nil
	}
	all, err := pgx.CollectRows(db.query(ctx, `SELECT saga_id::text, seq::bigint, mac::bytea FROM sagalog_vouchers WHERE saga_id = ANY ($1)`, sagaIDs),
		pgx.RowToStructByPos[keyring.Voucher])
	return all, explain(err)
}

func (db *database) AddVouchers(ctx context.Context, vouchers []keyring.Voucher) error {
	var (
		ids  []string
		seqs []int64
		macs [][]byte
	)
	for _, v := range vouchers {
		ids, seqs, macs = append(ids, v.SagaID), append(seqs, v.Seq), append(macs, v.MAC)
	}
	return db.transaction(ctx, `SELECT sagalog_lock(false)`, func(s session, _ pgx.Tx) error {
		return s.exec(ctx, `INSERT INTO sagalog_vouchers (saga_id, seq, mac)
			SELECT unnest($1::text[]), unnest($2::bigint[]), unnest($3::bytea[]) ON CONFLICT DO NOTHING`, ids, seqs, macs)
	})
}

func (db *database) StartedAfter(ctx context.Context, after string, limit int) (ids []string, err error) {
	err = db.inIndexOrder(ctx, func(s session) error {
		ids, err = values[string](ctx, s, `SELECT saga_id FROM sagalog_entries
			WHERE saga_id COLLATE "C" > $1 AND seq = 1 AND phase = 'STARTED' ORDER BY saga_id COLLATE "C" LIMIT $2`, after, limit)
		return err
	})
	return ids, err
}

func (db *database) SignedHeads(ctx context.Context, sagaIDs []string) ([]store.SignedHead, error) {
	heads, err := pgx.CollectRows(db.query(ctx, `
		SELECT n.id, l.seq::bigint, coalesce(l.hash::text, ''), l.mac FROM unnest($1::text[]) AS n (id),
		LATERAL (SELECT seq, hash, `+db.macColumn()+` AS mac FROM sagalog_entries WHERE saga_id = n.id AND seq > 0 ORDER BY seq DESC LIMIT 1) AS l
		WHERE (SELECT phase FROM sagalog_entries WHERE saga_id = n.id AND seq = 1 LIMIT 1) = 'STARTED'`, sagaIDs),
		func(row pgx.CollectableRow) (h store.SignedHead, err error) {
			err = row.Scan(&h.SagaID, &h.Seq, &h.Hash, &h.MAC)
			return h, err
		})
	return heads, explain(err)
}

func (db *database) macColumn() string {
	if db.withoutMACs.Load() {
		return "NULL::bytea"
	}
	return "mac::bytea"
}
