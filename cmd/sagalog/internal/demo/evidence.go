package demo

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/ncruces/go-sqlite3"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/sqlite"
)

func (s *story) seal(ctx context.Context, store sagalog.Store) (err error) {
	s.startStep("Each entry is in a hash chain, and the chains are anchored outside the database")
	s.key, err = anchor.GenerateKey("demo.example/shop")
	if err != nil {
		return err
	}
	if err := s.key.Save(s.keyFile); err != nil {
		return err
	}
	seal, err := anchor.NewSealer(store, s.key, anchor.Dir(s.anchorDir)).Seal(ctx)
	if err != nil {
		return err
	}
	s.say("sealed %d sagas under one signed checkpoint", seal.Added)
	report, err := s.verify(ctx, store)
	if err != nil {
		return err
	} else if !report.Valid {
		return &report.Findings[0]
	}
	s.say("intact: %d entries", report.EntryCount)
	return nil
}

func (s *story) verify(ctx context.Context, store sagalog.Store) (anchor.Report, error) {
	v := anchor.Verifier{Store: store, Keys: []*anchor.PublicKey{s.key.Public()}, Anchors: []anchor.Anchor{anchor.Dir(s.anchorDir)}}
	return v.Verify(ctx, sagalog.VerifyOptions{})
}

func (s *story) tamper(ctx context.Context) error {
	s.startStep("In a copy, the database's owner turns a charge of 9000 into 90")
	if err := s.editCopyAndVerify(ctx, `DROP TRIGGER sagalog_entries_no_update;
		UPDATE sagalog_entries SET input = CAST(replace(CAST(input AS TEXT), '9000', '90') AS BLOB) WHERE tool_name = 'charge'`); err != nil {
		return err
	}
	s.startStep("In another, they delete the approval and all that followed")
	return s.editCopyAndVerify(ctx, `DROP TRIGGER sagalog_entries_no_delete;
		DELETE FROM sagalog_entries WHERE (saga_id, seq) >= (SELECT saga_id, seq FROM sagalog_entries WHERE phase = 'APPROVED')`)
}

// editCopyAndVerify runs sql on a copy of the journal, and checks the copy.
func (s *story) editCopyAndVerify(ctx context.Context, sql string) error {
	scratch, err := os.MkdirTemp(s.dir, "copy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	path := filepath.Join(scratch, "journal.db")
	if err := copyAndEdit(s.journal, path, sql); err != nil {
		return err
	}
	store, err := sqlite.OpenReadOnly(ctx, path)
	if err != nil {
		return err
	}
	journal := sagalog.New(store)
	defer journal.Close()

	chains, err := journal.Verify(ctx, sagalog.VerifyOptions{})
	if err != nil {
		return err
	} else if chains.Valid {
		s.say("the chain alone still verifies, but the anchor knows better")
	}
	report, err := s.verify(ctx, store)
	return s.sayCaught(report.Report, err)
}

// sayCaught tells the findings of a check that must not have passed.
func (s *story) sayCaught(report sagalog.Report, err error) error {
	if err == nil && report.Valid {
		err = errors.New("the change was not caught, which is a bug in sagalog")
	}
	for _, f := range report.Findings {
		s.say("caught (%s) in %s: %s", f.Kind, f.SagaID, f.Message)
	}
	return err
}

func copyAndEdit(from, to, sql string) error {
	data, err := os.ReadFile(from)
	if err == nil {
		err = os.WriteFile(to, data, 0o600)
	}
	if err != nil {
		return err
	}
	return execSQL(to, sql)
}

func execSQL(path, sql string) error {
	db, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READWRITE)
	if err != nil {
		return err
	}
	return errors.Join(db.Exec(sql), db.Close())
}
