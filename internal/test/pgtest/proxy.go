package pgtest

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

// A Fault is what a Proxy does to a connection when an append passes through.
type Fault int

const (
	// None forwards the append unchanged.
	None Fault = iota
	// LoseRequest cuts the connection before the server sees the append.
	LoseRequest
	// LoseAnswer lets the server commit, and cuts the connection in place of the answer.
	LoseAnswer
	// DelayRequest cuts the client off, and holds the append until Deliver.
	DelayRequest
)

// A Proxy stands between clients and a server, and breaks connections.
type Proxy struct {
	address string
	appends atomic.Pointer[func() Fault]
	commits atomic.Pointer[func() Fault]
	held    chan func()
}

// NewProxy listens on loopback until the test ends.
func (s *Server) NewProxy(t testing.TB) *Proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	p := &Proxy{address: listener.Addr().String(), held: make(chan func(), 16)}
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			wg.Go(func() { p.relay(client, s.Socket()) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		wg.Wait()
	})
	return p
}

// URL returns the address of a database by way of the proxy.
func (p *Proxy) URL(role, database string) string {
	return fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", role, p.address, database)
}

// OnAppend has next choose the fault for each append from now on.
func (p *Proxy) OnAppend(next func() Fault) { p.appends.Store(&next) }

// OnCommit does the same for the COMMIT of each transaction, such as a seal.
func (p *Proxy) OnCommit(next func() Fault) { p.commits.Store(&next) }

// Deliver gives the server the oldest delayed append, and waits for its answer.
func (p *Proxy) Deliver() { (<-p.held)() }

func (p *Proxy) relay(client net.Conn, socket string) {
	defer client.Close()
	server, err := net.Dial("unix", socket)
	if err != nil {
		return
	}
	var muted atomic.Bool
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		defer client.Close()
		_, _ = io.Copy(writerFunc(func(b []byte) (int, error) {
			if muted.Load() {
				return 0, io.ErrClosedPipe
			}
			return client.Write(b)
		}), server)
	}()
	buf := make([]byte, 1<<20)
	for {
		n, err := client.Read(buf)
		request := buf[:n]
		finish := func() {
			muted.Store(true)
			_, _ = server.Write(request) // the answer, or the end of the connection, follows
			<-answered
			server.Close()
		}
		switch fault := p.faultFor(request); {
		case err != nil, fault == LoseRequest:
			server.Close()
			return
		case fault == LoseAnswer:
			finish()
			return
		case fault == DelayRequest:
			p.held <- finish
			return
		}
		_, _ = server.Write(request) // a failure ends the copy above
	}
}

// faultFor recognises an append by its statement and the Execute message that runs it.
func (p *Proxy) faultFor(request []byte) Fault {
	var next *func() Fault
	if bytes.Contains(request, []byte("sagalog_insert")) && bytes.Contains(request, []byte("E\x00\x00\x00\x09")) {
		next = p.appends.Load()
	} else if string(request) == "Q\x00\x00\x00\x0bcommit\x00" {
		next = p.commits.Load()
	}
	if next == nil {
		return None
	}
	return (*next)()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }
