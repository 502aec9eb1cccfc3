package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
)

// replayed returns err as a replay sees it, and what that could not make again.
func replayed(t *testing.T, err error) (_ *recordedError, lost *[]string) {
	lost = new([]string)
	e := &recordedError{message: err.Error(), lost: func(what string) { *lost = append(*lost, what) }}
	if err := json.Unmarshal(encodeCauses(err), &e.causes); err != nil {
		t.Fatal(err)
	}
	return e, lost
}

type status int

func (s status) Error() string { return fmt.Sprint("status ", int(s)) }

type requestError struct {
	Path, Authorization string
	Err                 error
}

func (e *requestError) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *requestError) Unwrap() error { return e.Err }

func TestAnErrorKeepsWhatItShowsAndNothingElse(t *testing.T) {
	original := fmt.Errorf("charge: %w", &requestError{"/pay", "Bearer sk-live", status(402)})
	if recorded := string(encodeCauses(original)); strings.Contains(recorded, "sk-live") {
		t.Errorf("the journal would hold %s", recorded)
	}
	err, lost := replayed(t, original)
	request, _ := errors.AsType[*requestError](err)
	if request == nil || request.Path != "/pay" || len(*lost) > 0 {
		t.Fatalf("got %+v, and lost %q", request, *lost)
	}
	if code, _ := errors.AsType[status](request.Err); code != 402 || !errors.Is(err, status(402)) || errors.Is(err, status(500)) {
		t.Errorf("the status within it is %d", code)
	}
}

func TestOwnErrorsMatchByIdentityAndNeverByText(t *testing.T) {
	for _, own := range ownErrors {
		byText, _ := replayed(t, errors.New(own.Error()))
		wrapped, _ := replayed(t, fmt.Errorf("inner saga: %w", own))
		if errors.Is(byText, own) || errors.Is(wrapped, own) == errors.Is(own, ErrSuspended) || errors.Is(wrapped, io.EOF) {
			t.Errorf("%q matches wrongly", own)
		}
	}
}

type opaque struct{ details map[string]int }

func (o opaque) Error() string { return fmt.Sprint(o.details) }

func TestATypeThatCannotBeMadeAgainIsReported(t *testing.T) {
	err, lost := replayed(t, opaque{map[string]int{"a": 1}})
	if _, found := errors.AsType[opaque](err); found || len(*lost) != 1 {
		t.Errorf("found: %v, lost: %q", found, *lost)
	}
}

type discreet struct{ Err error }

func (discreet) Error() string   { return "the bank said no" }
func (d discreet) Unwrap() error { return d.Err }

func TestAMessageThatAWrapperHidesIsNotRecorded(t *testing.T) {
	original := discreet{&requestError{Path: "/pay?key=sk-live", Err: io.ErrClosedPipe}}
	if recorded := string(encodeCauses(original)); strings.Contains(recorded, "sk-live") {
		t.Errorf("the journal would hold %s", recorded)
	}
	err, _ := replayed(t, original)
	if _, found := errors.AsType[discreet](err); !found || !errors.Is(err, io.ErrClosedPipe) || errors.Is(err, io.EOF) {
		t.Errorf("the replay finds other errors in %v", err)
	}
}

func TestANetworkErrorKeepsItsAnswers(t *testing.T) {
	err, lost := replayed(t, fmt.Errorf("look up: %w", &net.DNSError{Err: "slow", IsTimeout: true}))
	if network, found := errors.AsType[net.Error](err); !found || !network.Timeout() || len(*lost) > 0 {
		t.Errorf("found: %v, lost: %q", found, *lost)
	}
}
