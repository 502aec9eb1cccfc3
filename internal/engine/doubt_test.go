package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"syscall"
	"testing"
)

func TestOnlyAnErrorAfterTheRequestMayHaveLeftBreaksOff(t *testing.T) {
	post := func(err error) error { return &url.Error{Op: "Post", URL: "https://bank.example", Err: err} }
	for err, want := range map[error]bool{
		post(io.EOF): true,
		post(&net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}):   true,
		post(errors.New("http2: server sent GOAWAY")):                         true,
		fmt.Errorf("decode: %w", io.ErrUnexpectedEOF):                         true,
		errors.Join(errors.New("rollback"), context.Canceled):                 true,
		post(&net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}): false,
		&net.DNSError{Err: "no such host", IsTimeout: true}:                   false,
		errors.New("the card was declined"):                                   false,
	} {
		if brokeOff(err) != want {
			t.Errorf("%v: want %v", err, want)
		}
	}
}

func TestAMessageIsReadForTheWordsOfNetworkLibraries(t *testing.T) {
	for message, want := range map[string]bool{
		`Post "https://bank.example": EOF`:                                     true,
		"('Connection aborted.', RemoteDisconnected('Remote end closed'))":     true,
		"Traceback (most recent call last):\n  File a.py\nTimeoutError\n":      true,
		"timeout of 5000ms exceeded":                                           true,
		"500 Internal Server Error":                                            true,
		"503 Service Unavailable":                                              false,
		"504 Gateway Time-out":                                                 true,
		"dial tcp 192.0.2.1:443: i/o timeout":                                  false,
		"getaddrinfo ENOTFOUND bank.example":                                   false,
		"timeout must be a number":                                             false,
		"no match for the text to replace:\n// retry if the request timed out": false,
	} {
		if soundsBrokenOff(message) != want {
			t.Errorf("%q: want %v", message, want)
		}
	}
}
