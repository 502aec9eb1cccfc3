package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/sqlite"
)

const payout = "payout-7"

// forge uses a journal of its own. In a copy nothing would run anyway, and the shop's must stay intact.
func (s *story) forge(ctx context.Context) error {
	s.startStep("In a second journal, someone who can only INSERT approves a wire")
	scratch, err := os.MkdirTemp(s.dir, "forgery-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	path := filepath.Join(scratch, "journal.db")
	store, err := sqlite.Open(ctx, path)
	if err != nil {
		return err
	}
	journal := sagalog.New(store)
	defer journal.Close()

	wire := sagalog.NewTool("wire", func(_ context.Context, euros int) (string, error) {
		s.say("call  wire     %d EUR", euros)
		return "transfer-9", nil
	}).NeedsApproval(time.Hour)
	pay := func(ctx context.Context) error {
		_, err := wire.Call(ctx, 50000)
		return err
	}
	if err := journal.Run(ctx, payout, pay); !errors.Is(err, sagalog.ErrWaiting) {
		return fmt.Errorf("%s should have waited: %w", payout, err)
	}
	if err := insertApproval(ctx, journal, path); err != nil {
		return err
	}
	s.say("inserted: APPROVED by the-cfo, with a hash that fits the chain")
	if err := journal.Run(ctx, payout, pay); !errors.Is(err, chain.ErrDamaged) {
		return errors.Join(errors.New("the forged approval was not refused, which is a bug in sagalog"), err)
	}
	s.say("the agent tries again, and the wire does not run")

	report, err := journal.Verify(ctx, sagalog.VerifyOptions{})
	return s.sayCaught(report, err)
}

// insertApproval answers the request at the end of the payout with plain SQL, and without the journal's secret.
func insertApproval(ctx context.Context, journal *sagalog.Journal, path string) error {
	var request sagalog.Entry
	for e, err := range journal.Entries(ctx, payout) {
		if err != nil {
			return err
		}
		request = e
	}
	e := chain.Entry{SagaID: payout, ToolName: request.ToolName, Phase: "APPROVED", Time: request.Time}
	e.Payload = fmt.Appendf(nil, `{"call":%d,"expires":%q,"by":"the-cfo"}`, request.Seq, e.Time.Add(time.Hour).Format(time.RFC3339))
	head := chain.Head{Seq: request.Seq, Hash: request.Hash}
	head.Link(&e)
	return execSQL(path, fmt.Sprintf(`INSERT INTO sagalog_entries (saga_id, seq, tool_name, phase, recorded_at, hash, input, payload, mac)
		VALUES ('%s', %d, '%s', '%s', %d, '%s', x'', x'%x', x'')`, e.SagaID, e.Seq, e.ToolName, e.Phase, e.Time.UnixMicro(), e.Hash, e.Payload))
}
