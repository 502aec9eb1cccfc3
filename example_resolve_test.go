package sagalog_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/sqlite"
)

// The connection breaks during a charge. A person finds the payment at the bank, and
// the saga goes on without charging again.
func ExampleJournal_Resolve() {
	ctx := context.Background()
	store, err := sqlite.OpenMemory(ctx)
	if err != nil {
		log.Panic(err)
	}
	journal := sagalog.New(store)
	defer journal.Close()

	charge := sagalog.NewTool("charge", func(context.Context, int) (string, error) {
		return "", fmt.Errorf("read the bank's answer: %w", io.ErrUnexpectedEOF)
	})
	order := func(ctx context.Context) error {
		receipt, err := charge.Call(ctx, 900)
		if err == nil {
			fmt.Println("paid with", receipt)
		}
		return err
	}
	err = journal.Run(ctx, "order-42", order)
	fmt.Println("in doubt:", errors.Is(err, sagalog.ErrInDoubt))

	for call, err := range journal.Calls(ctx, "order-42") {
		if err != nil {
			log.Panic(err)
		} else if call.Doubt == 0 {
			continue
		}
		fmt.Printf("look for %s %s (%s)\n", call.ToolName, call.Input, call.Error)
		found := sagalog.Resolution{By: "maria", Happened: true, Result: []byte(`"receipt-1"`)}
		if err := journal.Resolve(ctx, "order-42", call.Doubt, found); err != nil {
			log.Panic(err)
		}
	}

	if err := journal.Run(ctx, "order-42", order); err != nil {
		log.Panic(err)
	}
	// Output:
	// in doubt: true
	// look for charge 900 (read the bank's answer: unexpected EOF)
	// paid with receipt-1
}
