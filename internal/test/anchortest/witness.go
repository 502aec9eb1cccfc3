package anchortest

import (
	"crypto/ed25519"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/mod/sumdb/note"

	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

// A Witness is a running litewitness.
type Witness struct {
	*Service
	Key string // its verifier key

	db string
}

// StartWitness starts a witness, which knows no tree yet, until the test ends.
func StartWitness(t testing.TB) *Witness {
	t.Helper()
	const name = "witness.example"
	program := testenv.Program(t, "litewitness")
	public, private, err := ed25519.GenerateKey(nil)
	testenv.Must(t, err)
	sshKey, err := ssh.NewPublicKey(public)
	testenv.Must(t, err)
	w := &Witness{db: filepath.Join(t.TempDir(), "witness.db")}
	w.Key, err = note.NewEd25519VerifierKey(name, public)
	if err == nil {
		w.Key, err = cosignature.VKeyToCosignatureV1(w.Key)
	}
	testenv.Must(t, err)
	socket := serveAgent(t, private)
	w.Service = StartService(t, "/", func(address string) *exec.Cmd {
		return exec.Command(program, "-name", name, "-db", w.db, "-listen", address, "-ssh-agent", socket, "-key", ssh.FingerprintSHA256(sshKey))
	})
	return w
}

// serveAgent holds the witness's key, as ssh-agent would, and returns its socket.
func serveAgent(t testing.TB, key ed25519.PrivateKey) string {
	keyring := agent.NewKeyring()
	testenv.Must(t, keyring.Add(agent.AddedKey{PrivateKey: key}))
	dir, err := os.MkdirTemp("", "sagalog-agent-") //nolint:usetesting // the path of a socket must be short
	testenv.Must(t, err)
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	testenv.Must(t, err)
	t.Cleanup(func() {
		testenv.Must(t, listener.Close())
		testenv.Must(t, os.Remove(dir))
	})
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = agent.ServeAgent(keyring, conn) // it ends when the witness does
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

// Admit does what the witness's operator does for a new tree.
func (w *Witness) Admit(key *anchor.PublicKey) {
	w.t.Helper()
	ctl := testenv.Program(w.t, "witnessctl")
	run(w.t, exec.Command(ctl, "add-log", "-db", w.db, "-origin", key.Origin()))
	run(w.t, exec.Command(ctl, "add-key", "-db", w.db, "-origin", key.Origin(), "-key", key.String()))
}

// Anchor returns the witness as an anchor.
func (w *Witness) Anchor() anchor.Anchor {
	w.t.Helper()
	a, err := anchor.Witness(w.URL, w.Key)
	testenv.Must(w.t, err)
	return a
}
