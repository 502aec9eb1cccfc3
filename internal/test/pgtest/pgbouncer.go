package pgtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

// NewPooler starts PgBouncer in transaction mode, with two connections to the
// database for all its clients, and returns the URL to use.
func (s *Server) NewPooler(t testing.TB, role, database string) string {
	t.Helper()
	program := testenv.Program(t, "pgbouncer", "/usr/sbin")
	dir, err := os.MkdirTemp(s.dir, "pooler-") //nolint:usetesting // the pooler's user must be able to enter it
	testenv.Must(t, err)
	config := filepath.Join(dir, "pgbouncer.ini")
	testenv.Must(t, os.WriteFile(config, fmt.Appendf(nil, `[databases]
%s = host=%s port=5432 user=%s
[pgbouncer]
unix_socket_dir = %s
listen_port = 6432
auth_type = any
pool_mode = transaction
default_pool_size = 2
server_login_retry = 0
`, database, s.dir, role, dir), 0o600))
	cmd := exec.CommandContext(t.Context(), program, "--quiet", config)
	testenv.Tether(cmd)
	testenv.Must(t, testenv.DropRoot(cmd, dir, config))
	testenv.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test kills it

	url := fmt.Sprintf("postgres://%s@/%s?port=6432&host=%s", role, database, dir)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if err := Exec(url, "SELECT"); err == nil {
			return url
		} else if time.Now().After(deadline) {
			t.Fatalf("PgBouncer did not start: %v", err)
		}
	}
}
