package demo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sagalog/sagalog"
)

const failingOrder, costlyOrder = "order-41", "order-42"

type order struct {
	Item    string `json:"item"`
	Euros   int    `json:"euros"`
	Address string `json:"address"`
}

var errNoAddress = errors.New("the carrier finds no such address")

// workflow returns the shop's one task, whose tools only say what they would do.
func (s *story) workflow() *sagalog.Workflow[order] {
	reserve := sagalog.NewTool("reserve", func(_ context.Context, o order) (string, error) {
		s.say("call  reserve  %s", o.Item)
		return "hold-311", nil
	}).Undo(func(_ context.Context, _ order, hold string) error {
		s.say("undo  release  %s", hold)
		return nil
	})
	charge := sagalog.NewTool("charge", func(_ context.Context, o order) (string, error) {
		s.say("call  charge   %d EUR", o.Euros)
		return "payment-718", nil
	}).Undo(func(_ context.Context, _ order, payment string) error {
		s.say("undo  refund   %s", payment)
		return nil
	})
	ship := sagalog.NewTool("ship", func(_ context.Context, o order) (string, error) {
		if o.Address == "nowhere" {
			s.say("call  ship     fails: %v", errNoAddress)
			return "", errNoAddress
		}
		s.say("call  ship     to %s", o.Address)
		return "parcel-5", nil
	}).NeedsApprovalIf(time.Hour, func(o order) bool { return o.Euros > 500 })

	return sagalog.NewWorkflow("fulfil", func(ctx context.Context, o order) error {
		for _, tool := range []*sagalog.Tool[order, string]{reserve, charge, ship} {
			if _, err := tool.Call(ctx, o); err != nil {
				return err
			}
		}
		return nil
	})
}

// runOrders runs one saga that fails, and one that waits for a person.
func (s *story) runOrders(ctx context.Context, journal *sagalog.Journal) error {
	fulfil := s.workflow()
	if err := journal.Register(fulfil); err != nil {
		return err
	}

	s.startStep("A task fails, and its calls are undone, newest first")
	if err := fulfil.Run(ctx, journal, failingOrder, order{"lamp", 40, "nowhere"}); !errors.Is(err, errNoAddress) {
		return fmt.Errorf("%s should have failed for its address: %w", failingOrder, err)
	}
	if err := s.sayStatus(ctx, journal, failingOrder); err != nil {
		return err
	}

	s.startStep("A call that cannot be undone waits for a person")
	if err := fulfil.Run(ctx, journal, costlyOrder, order{"piano", 9000, "1 Harbour Road"}); !errors.Is(err, sagalog.ErrWaiting) {
		return fmt.Errorf("%s should have waited: %w", costlyOrder, err)
	}
	for call, err := range journal.Approvals(ctx) {
		if err == nil {
			s.say("waiting for approval: %s %s", call.ToolName, call.Input)
			err = journal.Approve(ctx, call.SagaID, call.Seq, sagalog.Decision{By: "demo", Reason: "the address is right"})
		}
		if err != nil {
			return err
		}
		s.say("approved; a worker resumes the saga, and repeats nothing")
	}
	if err := journal.WorkOnce(ctx); err != nil {
		return err
	}
	return s.sayStatus(ctx, journal, costlyOrder)
}

func (s *story) sayStatus(ctx context.Context, journal *sagalog.Journal, id string) error {
	status, err := journal.Status(ctx, id)
	if err == nil {
		s.say("%s is %s", id, status)
	}
	return err
}
