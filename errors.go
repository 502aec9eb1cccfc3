package sagalog

import (
	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/runner"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/internal/store/commit"
)

// Test for these errors with [errors.Is]. A saga whose chain does not verify
// gives a [*chain.Finding], and one that was aborted an [*AbortError].
var (
	// ErrUnknownSaga means that the journal has no entry under that saga id.
	ErrUnknownSaga = engine.ErrUnknownSaga

	// ErrUnconfirmed means that the database went away during a commit and did
	// not come back in time to say how it ended. The entries are stored once or
	// not at all: read the saga before you append them again. After any other
	// error, nothing was stored.
	ErrUnconfirmed = commit.ErrUnconfirmed

	// ErrErased means that the saga was erased. Its id cannot be used again.
	ErrErased = commit.ErrErased

	// ErrNotRun means that the saga was appended or imported. Such a saga is never
	// resumed or undone.
	ErrNotRun = engine.ErrNotRun

	// ErrNoSaga means that a tool was called with a context that has no saga.
	ErrNoSaga = runner.ErrNoSaga

	// ErrSuspended means that a saga has stopped for now, and nothing was undone.
	// The error may also be ErrWaiting, ErrInDoubt or ErrDiverged; otherwise the
	// journal failed, another process has the saga, or a worker is shutting down.
	// A body can return it, and a context can be cancelled with it as the cause.
	ErrSuspended = runner.ErrSuspended

	// ErrWaiting means that a call waits for a person's approval.
	ErrWaiting = saga.ErrWaiting

	// ErrInDoubt means that a call may or may not have had its effect. A tool or
	// an undo wraps it to say so of an error that is no timeout, such as a
	// connection that broke after the request was sent.
	ErrInDoubt = engine.ErrInDoubt

	// ErrDiverged means that a body no longer makes the calls that it recorded.
	ErrDiverged = engine.ErrDiverged

	// ErrRefused means that a tool's check kept a call from running.
	ErrRefused = runner.ErrRefused

	// ErrRejected means that a person rejected a call, or that its approval expired.
	ErrRejected = runner.ErrRejected

	// ErrEnded means that the saga is completed or aborted, and takes no more calls.
	ErrEnded = saga.ErrEnded

	// ErrDecided means that an approval or a doubt has been settled already.
	ErrDecided = saga.ErrDecided
)
