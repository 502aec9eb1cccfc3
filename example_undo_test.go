package sagalog_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/sqlite"
)

// A person sees what an undo of a completed order would do, and then asks for exactly that.
func ExampleJournal_PreviewUndo() {
	ctx := context.Background()
	store, err := sqlite.OpenMemory(ctx)
	if err != nil {
		log.Panic(err)
	}
	journal := sagalog.New(store)
	defer journal.Close()

	charge := sagalog.NewTool("charge", func(context.Context, int) (string, error) {
		return "receipt-1", nil
	}).Undo(func(_ context.Context, _ int, receipt string) error {
		fmt.Println("refunded", receipt)
		return nil
	})
	mail := sagalog.NewTool("mail", func(context.Context, string) (string, error) { return "sent", nil })
	if err := journal.Register(charge, mail); err != nil { // Undo finds the tools by name.
		log.Panic(err)
	}
	err = journal.Run(ctx, "order-42", func(ctx context.Context) error {
		if _, err := charge.Call(ctx, 900); err != nil {
			return err
		}
		_, err := mail.Call(ctx, "Thank you for your order")
		return err
	})
	if err != nil {
		log.Panic(err)
	}

	options := sagalog.UndoOptions{By: "maria", Reason: "the customer cancelled"}
	plan, err := journal.PreviewUndo(ctx, "order-42", options)
	if err != nil {
		log.Panic(err)
	}
	for _, call := range plan.Left {
		fmt.Printf("%s: %s\n", call.ToolName, call.Why) // "pending" would be undone
	}

	options.PlanHash = plan.PlanHash
	report, err := journal.Undo(ctx, "order-42", options)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(report.Status)
	// Output:
	// mail: no undo
	// charge: pending
	// refunded receipt-1
	// left dirty
}
