package evidence

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/cmd/sagalog/internal/cli"
	"github.com/sagalog/sagalog/internal/store/keyring"
	"github.com/sagalog/sagalog/internal/test/pgtest"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

const otherSecret = "another secret, which is long enough"

var must = testenv.Must

func TestMain(m *testing.M) {
	storetest.Main(m, map[string]testenv.Child{
		"sagalog": func([]string) error { os.Exit(cli.Main()); return nil },
		"program": runProgram,
		"shop":    runShop,
	})
}

// A site is a journal with the settings of the processes that use it.
type site struct {
	*testing.T
	owner, app *storetest.DB
	dir        string
	ledger     ledger
	env        []string
	anchor     string // the folder, once there is a key
}

func newSite(t *testing.T, db *storetest.DB) *site {
	dir := t.TempDir()
	s := &site{T: t, owner: db, app: db.AsApplication(t), dir: dir, ledger: ledger(filepath.Join(dir, "ledger"))}
	if db.Server == nil {
		s.set("SAGALOG_SECRET", "")
	}
	return s
}

func eachStore(t *testing.T, test func(*site)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *storetest.DB) { test(newSite(t, db)) })
}

func (s *site) isSQLite() bool { return s.owner.Server == nil }

// set gives a variable to the processes that start from now on.
func (s *site) set(name, value string) { s.env = append(slices.Clip(s.env), name+"="+value) }

func (s *site) command(db *storetest.DB, child string, args ...string) *exec.Cmd {
	cmd := testenv.Command(s, child, args...)
	cmd.Env = slices.Concat(cmd.Env, s.env, []string{"SAGALOG_DB=" + db.Location})
	cmd.Stderr = nil
	return cmd
}

// try runs sagalog as the database's owner.
func (s *site) try(args ...string) (output string, code int) {
	cmd := s.command(s.owner, "sagalog", args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		s.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func (s *site) exits(want int, args ...string) string {
	s.Helper()
	out, code := s.try(args...)
	if code != want {
		s.Fatalf("sagalog %s exits with %d, want %d:\n%s", strings.Join(args, " "), code, want, out)
	}
	return out
}

func (s *site) run(args ...string) string {
	s.Helper()
	return s.exits(0, args...)
}

func (s *site) has(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Fatalf("%q is not in:\n%s\nThe effects are %q.", part, text, s.ledger.effects(s.T))
		}
	}
}

func (s *site) wantEffects(want ...string) {
	s.Helper()
	if got := s.ledger.effects(s.T); !slices.Equal(got, want) {
		s.Fatalf("the effects are %q, want %q", got, want)
	}
}

func (s *site) eventually(what string, holds func() bool) {
	s.Helper()
	for end := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			s.Fatalf("waited in vain for %s", what)
		}
	}
}

// newKey makes a key and an anchor, for the processes that start from now on.
func (s *site) newKey(name string) {
	key := filepath.Join(s.dir, name+".key")
	s.anchor = filepath.Join(s.dir, name+".anchor")
	s.run("keygen", "--origin", "shop.example/"+name, key)
	must(s, os.Mkdir(s.anchor, 0o700))
	s.set("SAGALOG_PUBKEY", key+".pub")
	s.set("SAGALOG_ANCHOR", s.anchor)
}

func (s *site) keyFile() string { return strings.TrimSuffix(s.anchor, ".anchor") + ".key" }

func (s *site) seal() {
	s.Helper()
	s.run("seal", "--key", s.keyFile())
}

// next returns an entry that fits the end of a saga's chain.
func (s *site) next(id, tool, phase, input, payload string) chain.Entry {
	var head chain.Head
	for _, hash := range s.app.Query(s, "SELECT hash FROM sagalog_entries WHERE saga_id = '"+id+"' ORDER BY seq") {
		head = chain.Head{Seq: head.Seq + 1, Hash: hash}
	}
	e := chain.Entry{SagaID: id, ToolName: tool, Phase: phase, Input: []byte(input), Payload: []byte(payload), Time: time.Now().UTC().Truncate(time.Microsecond)}
	head.Link(&e)
	return e
}

// approval returns an entry that approves the wire of an order.
func (s *site) approval(id string) chain.Entry {
	return s.next(id, "wire", "APPROVED", "", `{"call":4,"by":"the-cfo","expires":"2999-01-01T00:00:00Z"}`)
}

// workflow returns an entry that starts an order.
func (s *site) workflow(id string) chain.Entry {
	journal := s.app.Query(s, "SELECT id FROM sagalog_journal")[0]
	return s.next(id, "order", "STARTED", `"`+id+`"`, `{"v":1,"journal":"`+journal+`","mode":"workflow","workflow":"order"}`)
}

func (s *site) blob(b []byte) string { return fmt.Sprintf(s.app.Pick("x'%x'", `'\x%x'::bytea`), b) }

// insertion returns SQL that stores an entry, and has workers look at its saga. Without a
// MAC it names only the columns of the first release.
func (s *site) insertion(e chain.Entry, mac []byte) string {
	at := s.app.Pick(fmt.Sprint(e.Time.UnixMicro()), "'"+e.Time.Format(time.RFC3339Nano)+"'")
	columns := "saga_id, seq, tool_name, phase, recorded_at, hash, input, payload"
	values := fmt.Sprintf("'%s', %d, '%s', '%s', %s, '%s', %s, %s", e.SagaID, e.Seq, e.ToolName, e.Phase, at, e.Hash, s.blob(e.Input), s.blob(e.Payload))
	if mac != nil {
		columns, values = columns+", mac", values+", "+s.blob(mac)
	}
	return fmt.Sprintf(`INSERT INTO sagalog_entries (%s) VALUES (%s);
		INSERT INTO sagalog_sagas (saga_id, seq, began_at, stage, due_at, lease_owner, lease_until) VALUES ('%s', %d, 1, 'open', 1, '', 0)
		ON CONFLICT (saga_id) DO UPDATE SET seq = excluded.seq, due_at = 1`, columns, values, e.SagaID, e.Seq)
}

// forge stores an entry as the application's role, with a MAC that only looks right.
func (s *site) forge(e chain.Entry) {
	s.Helper()
	must(s, s.app.Exec(s.insertion(e, []byte("L0123456789abcdef"))))
}

// keys returns the journal's keys, as whoever has its secret can.
func (s *site) keys() *keyring.Keys {
	keys, err := s.app.Store(s).Shared().Keyring.Read(s.Context())
	must(s, err)
	return keys
}

func (s *site) system(program string, args ...string) {
	s.Helper()
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v: %s", program, err, out)
	}
}

func (s *site) psql(db *storetest.DB, file string) {
	s.Helper()
	s.system(pgtest.Program(s, "psql"), "--no-psqlrc", "--set", "ON_ERROR_STOP=1", "--single-transaction", "--file", file, db.Location)
}

func (s *site) backup() string {
	path := filepath.Join(s.TempDir(), "backup")
	if s.isSQLite() {
		must(s, s.owner.Exec("VACUUM INTO '"+path+"'"))
	} else {
		s.system(pgtest.Program(s, "pg_dump"), "--clean", "--if-exists", "--no-sync", "--file", path, s.owner.Location)
	}
	return path
}

// restore puts a backup in the journal's place. A SQLite file stays the same file, as with
// the shell's .restore, so that it is not taken for a copy.
func (s *site) restore(backup string) {
	if !s.isSQLite() {
		s.psql(s.owner, backup)
		return
	}
	c, err := sqlite3.Open(s.owner.Location)
	must(s, err)
	must(s, errors.Join(c.BusyTimeout(time.Minute), c.Restore("main", backup), c.Close()))
}

// staging returns a copy that shares the ledger. A SQLite journal is copied with its folder
// and so with its secret. On PostgreSQL the copy has a secret of its own.
func (s *site) staging() *site {
	other := *s
	if s.isSQLite() {
		dir := filepath.Join(s.TempDir(), "staging")
		s.system("cp", "-a", filepath.Dir(s.owner.Location), dir)
		other.moveTo(dir)
		return &other
	}
	other.owner = storetest.On(s, s.owner.Server, "")
	s.psql(other.owner, s.backup())
	other.app = other.owner.AsApplication(s)
	other.set("SAGALOG_SECRET", otherSecret)
	return &other
}

func (s *site) moveTo(dir string) {
	s.owner = &storetest.DB{Location: filepath.Join(dir, "journal.db")}
	s.app = s.owner
}

// adoptCopy adopts what staging has made.
func (s *site) adoptCopy(flags ...string) string {
	s.Helper()
	if !s.isSQLite() {
		flags = append(flags, "--new-secret")
	}
	return s.run(append([]string{"adopt"}, flags...)...)
}

// resolve answers the only question that a saga has.
func (s *site) resolve(id string, flags ...string) {
	s.Helper()
	seqs := s.app.Query(s, "SELECT max(seq) FROM sagalog_entries WHERE saga_id = '"+id+"' AND phase = 'IN_DOUBT'")
	s.run(append([]string{"resolve", id, seqs[0]}, flags...)...)
}

// A ledger is a file with a line for each effect: what was done, a tab, and its idempotency key.
type ledger string

func (l ledger) add(tool, order, key string) error {
	f, err := os.OpenFile(string(l), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, "%s %s\t%s\n", tool, order, key)
	return errors.Join(err, f.Close())
}

func (l ledger) read(t *testing.T) (effects, keys []string) {
	text, err := os.ReadFile(string(l))
	if !errors.Is(err, os.ErrNotExist) {
		must(t, err)
	}
	for line := range strings.Lines(string(text)) {
		effect, key, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		effects, keys = append(effects, effect), append(keys, key)
	}
	return effects, keys
}

func (l ledger) effects(t *testing.T) []string {
	effects, _ := l.read(t)
	return effects
}
