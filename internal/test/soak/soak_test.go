package soak

import (
	"cmp"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/test/pgtest"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

var (
	duration = flag.Duration("duration", 0, "how long to deal faults on each store; each is dealt at least once")
	seed     = flag.Uint64("seed", 1, "fixes the order of the faults")
)

func TestMain(m *testing.M) { storetest.Main(m, map[string]testenv.Child{"actor": play}) }

func TestSoak(t *testing.T) {
	// Only this subtest is skipped where no disk can be mounted.
	canMount := false
	t.Run("mount", func(t *testing.T) {
		testenv.SmallDisk(t, 1)
		canMount = true
	})
	for _, kind := range storetest.Kinds {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t, kind, canMount)
			t.Logf("seed %d", *seed)
			var broken []string
			defer func() {
				r.summarise()
				for _, promise := range broken[:min(len(broken), 30)] {
					t.Error(promise)
				}
			}()
			r.dealFaults()
			o := newOperator(t, r.site)
			t.Logf("%d calls and undos were left in doubt, and resolved from the ledger", o.finishOrders())
			broken = o.audit()
		})
	}
}

func newSite(t *testing.T, location, anchorDir string) site {
	s := site{location, t.TempDir(), anchorDir}
	key, err := anchor.GenerateKey("example.com/soak")
	testenv.Must(t, err)
	testenv.Must(t, key.Save(s.keyPath()))
	return s
}

// A rig is the processes on one database, and what can be done to them.
type rig struct {
	*reading
	site      site
	random    *rand.Rand
	routes    map[string]string // to the journal, by the name of the process
	processes map[string]*exec.Cmd
	dealt     map[string]int

	disk   string // holds the entries and the anchor; empty if it cannot be filled
	server *pgtest.Server
	proxy  *pgtest.Proxy
}

func newRig(t *testing.T, kind string, canMount bool) *rig {
	r := &rig{random: rand.New(rand.NewPCG(*seed, 0)), processes: map[string]*exec.Cmd{}, dealt: map[string]int{}}
	dir := t.TempDir()
	if canMount {
		dir, _ = testenv.SmallDisk(t, 512)
		r.disk = dir
	}
	direct := filepath.Join(dir, "journal.db")
	cut, pooled := direct, direct
	if kind == "postgres" {
		direct, cut, pooled = r.setUpPostgres(t)
	}
	r.routes = map[string]string{
		"writer-1": direct, "writer-2": cut, "writer-3": pooled, "runner-1": cut, "runner-2": pooled,
		"sealer-1": cut, "sealer-2": pooled, "verifier": direct,
	}
	r.site = newSite(t, direct, filepath.Join(dir, "anchor"))
	r.reading = newReading(t, r.site.ledgerPath())
	t.Cleanup(r.killAll)
	return r
}

// setUpPostgres returns three routes for an application's role: direct, through
// the proxy that cuts, and through PgBouncer.
func (r *rig) setUpPostgres(t *testing.T) (direct, cut, pooled string) {
	r.server = pgtest.Private(t)
	r.proxy = r.server.NewProxy(t)
	options := ""
	if r.disk != "" {
		tables := filepath.Join(r.disk, "tables")
		testenv.Must(t, os.Mkdir(tables, 0o700))
		testenv.Must(t, testenv.DropRoot(&exec.Cmd{}, tables))
		testenv.Must(t, pgtest.Exec(r.server.URL("postgres", "postgres"), "CREATE TABLESPACE small LOCATION '"+tables+"'"))
		options = "TABLESPACE small"
	}
	db, role := storetest.On(t, r.server, options), r.server.NewRole(t)
	testenv.Must(t, db.Store(t).(store.Granter).Grant(t.Context(), role))
	return r.server.URL(role, db.Name), r.proxy.URL(role, db.Name), r.server.NewPooler(t, role, db.Name)
}

func (r *rig) start(name string) {
	cmd := testenv.Command(r.t, "actor", name, r.routes[name], r.site.dir, r.site.anchor)
	cmd.Env = append(cmd.Env, "GORACE=halt_on_error=1") // a process that is killed reports no race by its exit
	testenv.Must(r.t, cmd.Start())
	r.processes[name] = cmd
}

func (r *rig) startAll() {
	for name := range r.routes {
		r.start(name)
	}
}

func (r *rig) kill(name string) {
	cmd := r.processes[name]
	delete(r.processes, name)
	_ = cmd.Process.Kill() // Wait tells if it had ended before
	if err := cmd.Wait(); cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		r.t.Errorf("%s ended by itself: %v", name, err)
	}
}

func (r *rig) killAll() {
	for name := range r.processes {
		r.kill(name)
	}
}

func (r *rig) await(what string, done func() bool) {
	from := len(r.events)
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if r.since(from, func(e event) bool { return e.Kind == alarm }) {
			r.t.Fatal("there is an alarm, and nobody has tampered")
		} else if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (r *rig) since(from int, match func(event) bool) bool {
	return slices.ContainsFunc(r.read()[from:], match)
}

// awaitWork waits for the kind of event under each of the names. A role stands for any of its processes.
func (r *rig) awaitWork(from int, kind string, names ...string) {
	for _, name := range names {
		r.await(name+" to note: "+kind, func() bool {
			return r.since(from, func(e event) bool { return e.Kind == kind && strings.HasPrefix(e.By, name) })
		})
	}
}

// dealFaults also shows that the work goes on after each.
func (r *rig) dealFaults() {
	faults := r.faults()
	slices.SortFunc(faults, func(a, b fault) int { return cmp.Compare(a.name, b.name) })
	r.startAll()
	defer r.killAll()
	r.awaitWork(0, verified, "verifier")
	for n, end := 0, time.Now().Add(*duration); !r.t.Failed() && (n < len(faults) || time.Now().Before(end)); n++ {
		if n%len(faults) == 0 {
			r.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		}
		f := faults[n%len(faults)]
		r.pause()
		f.strike()
		r.dealt[f.name]++
		from := len(r.read())
		r.awaitWork(from, acknowledged, "writer-1", "writer-2", "writer-3")
		r.awaitWork(from, effect, "runner-1", "runner-2")
		r.awaitWork(from, sealed, "sealer")
	}
	r.awaitWork(len(r.read()), verified, "verifier")
	r.awaitWork(0, approving, "runner")
}

// summarise logs what was done and which errors it caused.
func (r *rig) summarise() {
	kinds, errs := map[string]int{}, map[string]int{}
	particulars := regexp.MustCompile(`"[^"]*"|\S*[0-9/]\S*`)
	for _, e := range r.read() {
		if kinds[e.Kind]++; e.Kind == trouble {
			errs["error: "+particulars.ReplaceAllString(strings.ReplaceAll(e.Text, "\n", "; "), "…")]++
		} else if e.Kind == alarm {
			errs["ALARM from "+e.By+": "+e.Text]++
		}
	}
	for _, counts := range []map[string]int{r.dealt, kinds, errs} {
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			r.t.Logf("%8d  %s", counts[name], name)
		}
	}
}
