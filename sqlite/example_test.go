package sqlite_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/sqlite"
)

// A test checks that a failed task is undone, and leaves no file behind.
func ExampleOpenMemory() {
	ctx := context.Background()
	store, err := sqlite.OpenMemory(ctx)
	if err != nil {
		log.Fatal(err)
	}
	journal := sagalog.New(store)
	defer journal.Close()

	charge := sagalog.NewTool("charge", func(_ context.Context, cents int) (string, error) {
		fmt.Println("charged", cents)
		return "receipt-1", nil
	}).Undo(func(_ context.Context, _ int, receipt string) error {
		fmt.Println("refunded", receipt)
		return nil
	})
	outOfStock := errors.New("out of stock")
	err = journal.Run(ctx, "order-42", func(ctx context.Context) error {
		if _, err := charge.Call(ctx, 900); err != nil {
			return err
		}
		return outOfStock
	})
	fmt.Println("failed:", errors.Is(err, outOfStock))
	// Output:
	// charged 900
	// refunded receipt-1
	// failed: true
}
