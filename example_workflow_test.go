package sagalog_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/sqlite"
)

// A worker runs a workflow, and whoever started it waits for the result. The two can
// be different processes.
func ExampleJournal_Wait() {
	ctx := context.Background()
	store, err := sqlite.OpenMemory(ctx)
	if err != nil {
		log.Panic(err)
	}
	journal := sagalog.New(store)
	defer journal.Close()

	ship := sagalog.NewTool("ship", func(_ context.Context, item string) (string, error) {
		return "parcel-1 with a " + item, nil
	})
	fulfil := sagalog.NewWorkflowWithResult("fulfil", func(ctx context.Context, item string) (string, error) {
		return ship.Call(ctx, item)
	})
	if err := journal.Register(fulfil, ship); err != nil {
		log.Panic(err)
	}

	ctx, stop := context.WithCancel(ctx)
	var worker sync.WaitGroup
	defer worker.Wait() // Work must return before the journal is closed.
	defer stop()
	worker.Go(func() {
		if err := journal.Work(ctx); err != nil {
			log.Panic(err)
		}
	})

	if err := fulfil.Start(ctx, journal, "order-42", "lamp"); err != nil {
		log.Panic(err)
	}
	var parcel string
	if err := journal.Wait(ctx, "order-42", &parcel); err != nil {
		log.Panic(err)
	}
	fmt.Println(parcel)
	// Output: parcel-1 with a lamp
}
