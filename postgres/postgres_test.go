package postgres_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/test/pgtest"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
	"github.com/sagalog/sagalog/postgres"
)

func TestMain(m *testing.M) { storetest.Main(m, nil) }

var must = testenv.Must

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

// work does all that an application does with an empty journal, from two stores
// that race on one saga. It returns how many entries it has left.
func work(t *testing.T, one, other sagalog.Store) int {
	t.Helper()
	const writers, each = 8, 10
	ctx, journals := t.Context(), []*sagalog.Journal{storetest.Journal(t, one), storetest.Journal(t, other)}
	var g errgroup.Group
	for w := range writers {
		g.Go(func() (err error) {
			for i := 0; i < each && err == nil; i++ {
				_, err = journals[w%2].Append(ctx, sagalog.Record{SagaID: "注文", ToolName: "tool", Phase: "X", Input: fmt.Append(nil, w, i, "\x00\xff")})
			}
			return err
		})
	}
	must(t, g.Wait())
	must(t, one.Alone(ctx, func(tx store.Tx) error { // the way in for a writer that keeps losing
		e := sagalog.Entry{SagaID: "alone", Phase: "X"}
		new(chain.Head).Link(&e)
		return tx.Insert(ctx, store.Batch{Entries: []store.NewRow{{Entry: &e}}})
	}))

	j, imported := journals[0], sagalog.Entry{SagaID: "imported", Phase: "X", Input: []byte("é")}
	new(chain.Head).Link(&imported)
	for _, want := range []int{1, 0} {
		if added, err := j.Import(ctx, []sagalog.Entry{imported}); added != want || err != nil {
			t.Errorf("import added %d, want %d: %v", added, want, err)
		}
	}
	sagas := storetest.Collect(t, j.Sagas(ctx, sagalog.Filter{Tool: "tool"}))
	entries := storetest.Collect(t, j.Entries(ctx, "注文"))
	n := storetest.Intact(t, j)
	if len(sagas) != 1 || len(entries) != writers*each || n != len(entries)+2 || len(storetest.Collect(t, j.All(ctx))) != n {
		t.Errorf("listed %v, read %d entries and verified %d", sagas, len(entries), n)
	}
	return n
}

func TestAPoolOfTheCallersIsUsedAndLeftAsItWas(t *testing.T) {
	t.Parallel()
	for _, options := range []string{
		"",
		"&pool_max_conns=1&default_query_exec_mode=simple_protocol",
		"&default_query_exec_mode=exec&statement_cache_capacity=0",
		"&default_transaction_isolation=serializable",
	} {
		t.Run(options, func(t *testing.T) {
			t.Parallel()
			pool, err := pgxpool.New(t.Context(), storetest.New(t, "postgres").Location+options)
			must(t, err)
			t.Cleanup(pool.Close)
			s, err := postgres.OpenPool(t.Context(), pool)
			must(t, err)
			want := work(t, s, s)
			must(t, s.Close())
			conns := pool.AcquireAllIdle(t.Context())
			for _, conn := range conns {
				var entries, traces int
				err := conn.QueryRow(t.Context(), `SELECT (SELECT count(*) FROM sagalog_entries),
					(SELECT count(*) FROM pg_settings WHERE source = 'session') + (SELECT count(*) FROM pg_prepared_statements)`,
					pgx.QueryExecModeSimpleProtocol).Scan(&entries, &traces)
				if conn.Release(); err != nil || entries != want || traces != 0 {
					t.Errorf("a connection sees %d of %d entries, and keeps %d settings or statements: %v", entries, want, traces, err)
				}
			}
			if len(conns) == 0 {
				t.Error("the pool was closed")
			}
		})
	}
}

func TestTheDescriptionCacheIsTurnedOnOrAskedFor(t *testing.T) {
	t.Parallel()
	db := storetest.New(t, "postgres")
	db.Location += "&description_cache_capacity=0"
	storetest.Intact(t, db.Journal(t))
	pool, err := pgxpool.New(t.Context(), db.Location)
	must(t, err)
	defer pool.Close()
	_, err = postgres.OpenPool(t.Context(), pool)
	wantError(t, err, "leave that setting out")
}

func TestJournalsLiveOnTheSearchPathBesideTheUsersTables(t *testing.T) {
	t.Parallel()
	db := storetest.New(t, "postgres")
	must(t, db.Exec(`CREATE SCHEMA "Shop"; CREATE SCHEMA other; CREATE SCHEMA empty; CREATE TABLE "Shop".orders AS SELECT 7 AS id`))
	on := func(path string) *storetest.DB {
		in := *db
		in.Location += "&search_path=" + path
		return &in
	}
	shop := on("%22Shop%22")
	app := shop.AsApplication(t)
	app.Location += "&search_path=%22Shop%22"
	want := work(t, app.Store(t), shop.Store(t))
	if n := storetest.Intact(t, on("other").Journal(t)); n != 0 {
		t.Errorf("a journal in another schema has %d entries", n)
	}
	if n := storetest.Intact(t, on("empty,%22Shop%22").Journal(t)); n != want {
		t.Errorf("found %d of the %d entries of a journal later on the path", n, want)
	}
	schemas := db.Query(t, `SELECT DISTINCT relnamespace::regnamespace::text FROM pg_class WHERE relname LIKE 'sagalog%' ORDER BY 1`)
	theirs := db.Query(t, `SELECT relname FROM pg_class WHERE relnamespace = '"Shop"'::regnamespace AND relname NOT LIKE 'sagalog\_%'`)
	if !slices.Equal(schemas, []string{`"Shop"`, "other"}) || !slices.Equal(theirs, []string{"orders"}) {
		t.Errorf("journals are in %q, beside %q", schemas, theirs)
	}
	_, err := postgres.Open(t.Context(), on("absent").Location)
	wantError(t, err, "search_path")
}

func TestEverythingWorksBehindPgBouncer(t *testing.T) {
	t.Parallel()
	db := storetest.New(t, "postgres")
	role := db.Server.NewRole(t)
	must(t, grant(t, &storetest.DB{Location: db.Server.NewPooler(t, "postgres", db.Name)}, role))
	app := &storetest.DB{Location: db.Server.NewPooler(t, role, db.Name)}
	work(t, app.Store(t), app.Store(t))
	if c := storetest.Inspect(t, app.Store(t), "triggers"); !c.OK {
		t.Errorf("got %+v", c)
	}
}

func TestAnEncodingThatChangesBytesIsRefused(t *testing.T) {
	t.Parallel()
	latin := storetest.On(t, pgtest.Shared(t), "TEMPLATE template0 ENCODING 'LATIN1'")
	for _, open := range []func(context.Context, string) (sagalog.Store, error){postgres.Open, postgres.OpenReadOnly} {
		_, err := open(t.Context(), latin.Location)
		wantError(t, err, "server_encoding is LATIN1, and a journal needs UTF8")
	}
	if tables := latin.Query(t, `SELECT relname FROM pg_class WHERE relname LIKE 'sagalog%'`); len(tables) > 0 {
		t.Errorf("%q were created", tables)
	}
	_, err := postgres.Open(t.Context(), storetest.New(t, "postgres").Location+"&client_encoding=LATIN1")
	wantError(t, err, "client_encoding is LATIN1")

	raw := storetest.On(t, pgtest.Shared(t), "TEMPLATE template0 ENCODING 'SQL_ASCII'")
	work(t, raw.Store(t), raw.Store(t))
}

func TestSettingsThatLoseCommitsAreWarnedOf(t *testing.T) {
	t.Parallel()
	db := storetest.On(t, pgtest.Private(t, "fsync=off", "full_page_writes=off", "synchronous_commit=off"), "")
	s := db.Store(t)
	must(t, db.Exec(`ALTER TABLE sagalog_entries SET UNLOGGED`))
	c := storetest.Inspect(t, s, "sync")
	for _, want := range []string{"fsync is off", "full_page_writes is off", "synchronous_commit is off", "unlogged"} {
		if c.OK || !strings.Contains(c.Detail, want) {
			t.Errorf("got %+v, want %q", c, want)
		}
	}
}

// This server only has Neon's settings.
func TestNeonIsWarnedOfOnlyIfCommitsSkipItsStorage(t *testing.T) {
	t.Parallel()
	db := storetest.On(t, pgtest.Private(t, "fsync=off", "full_page_writes=off", "neon.timeline_id=4b4541ad75370114cd7956e457cc875f"), "")
	if c := storetest.Inspect(t, db.AsApplication(t).Store(t), "sync"); !c.OK {
		t.Errorf("got %+v", c)
	}
	db.Location += "&synchronous_commit=local"
	if c := storetest.Inspect(t, db.Store(t), "sync"); c.OK || !strings.Contains(c.Detail, "Neon's storage") {
		t.Errorf("got %+v", c)
	}
}

func TestAURLWithLibpqsKeysConnects(t *testing.T) {
	t.Parallel()
	db := storetest.New(t, "postgres")
	const keys = "&keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=3&tcp_user_timeout=9000" +
		"&gssencmode=disable&sslcompression=0&ssl_min_protocol_version=TLSv1.2&fallback_application_name=mine&load_balance_hosts=disable"
	overTCP := db.Server.NewProxy(t).URL("postgres", db.Name)
	for _, location := range []string{
		db.Location,
		db.Server.NewPooler(t, "postgres", db.Name),
		strings.Replace(overTCP, "127.0.0.1", "", 1) + "&hostaddr=127.0.0.1",
		strings.Replace(overTCP, "127.0.0.1", "127.0.0.2", 1) + "&hostaddr=127.0.0.1",
	} {
		_, err := (&storetest.DB{Location: location + keys}).Journal(t).Append(t.Context(), sagalog.Record{SagaID: "s", Phase: "X"})
		must(t, err)
	}
	_, err := postgres.Open(t.Context(), db.Location+"&keepalive=1")
	wantError(t, err, `"keepalive"`)
}

// The server holds what it has not been told to flush in memory for ten seconds.
func TestAnAppendSurvivesACrashWithSynchronousCommitOff(t *testing.T) {
	t.Parallel()
	db := storetest.On(t, pgtest.Private(t, "synchronous_commit=off", "wal_writer_delay=10s"), "")
	_, err := db.Journal(t).Append(t.Context(), sagalog.Record{SagaID: "s", Phase: "X"})
	must(t, err)
	db.Server.Crash()
	db.Server.Start(t)
	if n := storetest.Intact(t, db.Journal(t)); n != 1 {
		t.Errorf("%d entries are left, want 1", n)
	}
}
