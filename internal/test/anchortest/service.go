package anchortest

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

// A Service is a program that serves HTTP on loopback.
type Service struct {
	URL string

	t       testing.TB
	health  string
	command func() *exec.Cmd
	process *exec.Cmd
}

// StartService runs a command on a free port until the test ends, and waits
// until the path health answers 200.
func StartService(t testing.TB, health string, command func(address string) *exec.Cmd) *Service {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	address := listener.Addr().String()
	testenv.Must(t, listener.Close())
	s := &Service{URL: "http://" + address, t: t, health: health, command: func() *exec.Cmd { return command(address) }}
	s.Start()
	return s
}

// Start starts a service that was stopped, with the state that it had.
func (s *Service) Start() {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.t.TempDir(), "log"))
	testenv.Must(s.t, err)
	defer log.Close()
	s.process = s.command()
	s.process.Stdout, s.process.Stderr = log, log
	testenv.Tether(s.process)
	testenv.Must(s.t, s.process.Start())
	s.t.Cleanup(s.Stop)

	client := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if response, err := client.Get(s.URL + s.health); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return
		}
	}
	text, _ := os.ReadFile(log.Name())
	s.t.Fatalf("%s did not start:\n%s", s.process, text)
}

// Stop kills the service.
func (s *Service) Stop() {
	_ = s.process.Process.Kill() // it may have been stopped already
	_ = s.process.Wait()
}
