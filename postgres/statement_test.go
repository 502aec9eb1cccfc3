package postgres_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/test/storetest"
)

// appendWatched appends three entries while a trigger runs the statement, and
// returns how many prepared statements each append found in its session.
func appendWatched(t *testing.T, db *storetest.DB, location, statement string) []string {
	j := (&storetest.DB{Location: location}).Journal(t)
	must(t, db.Exec(`CREATE TABLE seen (id serial, prepared bigint);
		CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO seen (prepared) SELECT count(*) FROM pg_prepared_statements; `+statement+` RETURN NULL;
		END $$;
		CREATE TRIGGER watch AFTER INSERT ON sagalog_entries FOR EACH ROW EXECUTE FUNCTION watch()`))
	for range 3 {
		_, err := j.Append(t.Context(), sagalog.Record{SagaID: "s", Phase: "X"})
		must(t, err)
	}
	return db.Query(t, `SELECT prepared FROM seen ORDER BY id`)
}

func TestAnAppendIsPreparedOnlyInASessionOfItsOwn(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		pooler    bool
		statement string
		want      []string
	}{
		"direct":              {false, "", []string{"1", "1", "1"}},
		"behind PgBouncer":    {true, "", []string{"0", "0", "0"}},
		"the session changes": {false, "EXECUTE 'DEALLOCATE ALL';", []string{"1", "0", "0"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := storetest.New(t, "postgres")
			location := db.Location
			if c.pooler {
				location = db.Server.NewPooler(t, "postgres", db.Name)
			}
			if got := appendWatched(t, db, location+"&pool_max_conns=1", c.statement); !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

// At a higher level, an append would not see an erasure that it has waited for.
func TestAnAppendRunsAtReadCommittedWhateverTheDefault(t *testing.T) {
	t.Parallel()
	db := storetest.New(t, "postgres")
	seen := appendWatched(t, db, db.Location+"&default_transaction_isolation=serializable",
		`ASSERT current_setting('transaction_isolation') = 'read committed';`)
	if len(seen) != 3 {
		t.Errorf("%d appends are stored, want 3", len(seen))
	}
}

func TestACheckSortsNothingOnDisk(t *testing.T) {
	t.Parallel()
	db := storetest.New(t, "postgres")
	db.Location += "&work_mem=64&temp_file_limit=0"
	j, records := db.Journal(t), make([]sagalog.Record, 8000)
	for i := range records {
		records[i] = sagalog.Record{SagaID: fmt.Sprint(i % 800), Phase: "X", Input: make([]byte, 1000)}
	}
	for batch := range slices.Chunk(records, 20) {
		_, err := j.AppendAll(t.Context(), batch)
		must(t, err)
	}
	if n := storetest.Intact(t, j); n != len(records) {
		t.Errorf("checked %d entries", n)
	}
}
