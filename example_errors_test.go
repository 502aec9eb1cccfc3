package sagalog_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/sqlite"
)

// What a tool returns decides whether its saga is undone or stops for a person.
func Example_errors() {
	ctx := context.Background()
	store, err := sqlite.OpenMemory(ctx)
	if err != nil {
		log.Panic(err)
	}
	journal := sagalog.New(store)
	defer journal.Close()

	for i, failure := range []error{
		errors.New("card declined"),
		context.DeadlineExceeded,
		fmt.Errorf("timed out in our own queue: %w", sagalog.ErrNoEffect),
		fmt.Errorf("the bank answered 500: %w", sagalog.ErrInDoubt),
	} {
		charge := sagalog.NewTool("charge", func(context.Context, int) (string, error) { return "", failure })
		err := journal.Run(ctx, fmt.Sprint("order-", i), func(ctx context.Context) error {
			_, err := charge.Call(ctx, 900)
			return err
		})

		switch abort, aborted := errors.AsType[*sagalog.AbortError](err); {
		case aborted:
			fmt.Printf("%s: %v\n", abort.Report.Status, abort.Cause)
		case errors.Is(err, sagalog.ErrInDoubt):
			fmt.Println("in doubt: a person must look")
		case errors.Is(err, sagalog.ErrSuspended): // Test it last, as a doubt is a suspension too.
			fmt.Println("stopped: run it again later")
		case err != nil:
			log.Panic(err)
		}
	}
	// Output:
	// undone: card declined
	// in doubt: a person must look
	// undone: timed out in our own queue: it had no effect
	// in doubt: a person must look
}
