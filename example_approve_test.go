package sagalog_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/sqlite"
)

// A call waits for a person, whose decision holds only for the input that they saw.
func ExampleJournal_Approve() {
	ctx := context.Background()
	store, err := sqlite.OpenMemory(ctx)
	if err != nil {
		log.Panic(err)
	}
	journal := sagalog.New(store)
	defer journal.Close()

	wire := sagalog.NewJSONTool("wire", func(_ context.Context, arguments string) (string, error) {
		fmt.Println("wired", arguments)
		return "transfer-1", nil
	}).NeedsApproval(24 * time.Hour)
	pay := func(ctx context.Context) error {
		_, err := wire.Call(ctx, `{"to":"acme","cents":125000}`)
		return err
	}
	err = journal.Run(ctx, "invoice-7", pay)
	fmt.Println("waiting:", errors.Is(err, sagalog.ErrWaiting))

	for request, err := range journal.Approvals(ctx) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("approve %s %#q?\n", request.ToolName, request.Input)
		decision := sagalog.Decision{By: "maria", InputHash: request.InputHash}
		if err := journal.Approve(ctx, request.SagaID, request.Seq, decision); err != nil {
			log.Panic(err)
		}
	}

	if err := journal.Run(ctx, "invoice-7", pay); err != nil {
		log.Panic(err)
	}
	// Output:
	// waiting: true
	// approve wire `{"to":"acme","cents":125000}`?
	// wired {"to":"acme","cents":125000}
}
