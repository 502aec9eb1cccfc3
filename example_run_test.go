package sagalog_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/sqlite"
)

// The card is charged and the shipping fails, so Run refunds the charge.
func ExampleJournal_Run() {
	ctx := context.Background()
	store, err := sqlite.OpenMemory(ctx)
	if err != nil {
		log.Panic(err)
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
	ship := sagalog.NewTool("ship", func(context.Context, string) (string, error) {
		return "", errors.New("out of stock")
	})

	err = journal.Run(ctx, "order-42", func(ctx context.Context) error {
		if _, err := charge.Call(ctx, 900); err != nil {
			return err
		}
		_, err := ship.Call(ctx, "lamp")
		return err
	})
	fmt.Println(err)
	// Output:
	// charged 900
	// refunded receipt-1
	// saga "order-42" was undone: out of stock
}

// In an agent loop a model chooses the calls. One that fails does not end the saga.
func ExampleJournal_Begin() {
	ctx := context.Background()
	store, err := sqlite.OpenMemory(ctx)
	if err != nil {
		log.Panic(err)
	}
	journal := sagalog.New(store)
	defer journal.Close()

	book := sagalog.NewJSONTool("book", func(_ context.Context, arguments string) (string, error) {
		if arguments == `{"seat":"1A"}` {
			return "", errors.New("the seat is taken")
		}
		return `{"booking":"B7"}`, nil
	})

	ctx, saga, err := journal.Begin(ctx, "chat-7")
	if err != nil {
		log.Panic(err)
	}
	for _, arguments := range []string{`{"seat":"1A"}`, `{"seat":"2C"}`} { // from the model
		result, err := book.Call(ctx, arguments)
		if errors.Is(err, sagalog.ErrSuspended) {
			return // A person is needed, or the journal is away. Begin takes the saga up again.
		} else if err != nil {
			result = "error: " + err.Error()
		}
		fmt.Println("to the model:", result)
	}
	if err := saga.Commit(ctx); err != nil { // or Abort, to undo it
		log.Panic(err)
	}
	// Output:
	// to the model: error: the seat is taken
	// to the model: {"booking":"B7"}
}
