package sagalog

import (
	"context"

	"github.com/sagalog/sagalog/internal/runner"
)

// A Definition is a [*Tool] or a [*Workflow].
type Definition interface{ register(*runner.Runner) error }

// Register makes tools and workflows known by name, so that this process can
// resume and undo sagas that it did not begin. Two of one name are an error.
func (j *Journal) Register(definitions ...Definition) error {
	for _, d := range definitions {
		if err := d.register(j.runner()); err != nil {
			return err
		}
	}
	return nil
}

// Work is the worker. Until ctx ends, it runs the registered workflows that were
// started, interrupted or approved, carries out undos with the registered tools,
// and expires approvals. Any number of processes can work on one journal.
//
// When ctx ends it starts no new call, lets those under way finish, undoes
// nothing on that account, and returns nil. It logs errors and goes on.
func (j *Journal) Work(ctx context.Context) error {
	return j.engine().Work(ctx, j.runner().Plan)
}

// WorkOnce does what [Journal.Work] would do now, and returns its errors. A
// workflow that is due and is not registered is one. It suits a scheduled job or a test.
func (j *Journal) WorkOnce(ctx context.Context) error {
	return j.engine().WorkOnce(ctx, j.runner().Plan)
}
