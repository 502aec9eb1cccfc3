package trust_test

import (
	"slices"
	"testing"
	"time"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/saga"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/keyring"
	"github.com/sagalog/sagalog/internal/store/trust"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestMain(m *testing.M) { storetest.Main(m, nil) }

// A row is an entry of a test, with what authenticates it.
type row struct {
	mac, voucher keyring.Standing
	acknowledges int64
}

func TestAMACSpeaksForItsSagaUpToItsEntry(t *testing.T) {
	const L, H, F, V, U = trust.Live, trust.Held, trust.Forged, trust.Void, trust.Unchecked
	live, held, bare := row{mac: keyring.Live}, row{mac: keyring.Held}, row{}
	type verdicts = []trust.Verdict
	cases := map[string]struct {
		rows   []row
		want   verdicts
		forged int64
	}{
		"honest":                 {[]row{live, live}, verdicts{L, L}, 0},
		"a forged tail":          {[]row{live, bare, bare}, verdicts{L, F, F}, 2},
		"wholly forged":          {[]row{bare, bare}, verdicts{F, F}, 1},
		"vouched for":            {[]row{bare, {voucher: keyring.Live}, bare}, verdicts{L, L, F}, 3},
		"imported":               {[]row{bare, held}, verdicts{H, H}, 0},
		"adopted by a voucher":   {[]row{held, {mac: keyring.Held, voucher: keyring.Live}}, verdicts{L, L}, 0},
		"acknowledged":           {[]row{live, bare, {mac: keyring.Live, acknowledges: 2}}, verdicts{L, V, L}, 0},
		"falsely acknowledged":   {[]row{live, live, {acknowledges: 2}}, verdicts{L, L, F}, 3},
		"a void acknowledgement": {[]row{bare, live, {acknowledges: 1}, {mac: keyring.Live, acknowledges: 3}}, verdicts{L, L, V, L}, 0},
		"wholly void":            {[]row{bare, {mac: keyring.Held, acknowledges: 1}, bare}, verdicts{V, U, U}, 0},
	}
	storetest.Each(t, func(t *testing.T, db *storetest.DB) {
		s := db.Store(t)
		for id, c := range cases {
			write(t, s, id, c.rows)
			var got verdicts
			_, err := trust.Rows(t.Context(), s, id, 0, func(_ *store.Row, v trust.Verdict) bool {
				got = append(got, v)
				return true
			})
			testenv.Must(t, err)
			findings, _, err := trust.Forgeries(t.Context(), s, id)
			testenv.Must(t, err)
			var forged int64
			if len(findings) > 0 {
				forged = findings[0].Seq
			}
			if !slices.Equal(got, c.want) || forged != c.forged {
				t.Errorf("%s: the verdicts are %v with a forgery at %d, want %v and %d", id, got, forged, c.want, c.forged)
			}
		}
	})
}

func write(t *testing.T, s store.Store, id string, rows []row) {
	keys, err := s.Shared().Keyring.ForWriting(t.Context())
	testenv.Must(t, err)
	journalID, err := s.JournalID(t.Context())
	testenv.Must(t, err)
	var head chain.Head
	for i, r := range rows {
		e := chain.Entry{Phase: saga.PhaseApproved}
		if i == 0 {
			e = saga.Begin(saga.Start{Journal: journalID, Mode: saga.Loop}, nil)
		} else if r.acknowledges != 0 {
			e, err = saga.Acknowledge(r.acknowledges, "ana", "")
			testenv.Must(t, err)
		}
		e.SagaID, e.Time = id, time.Unix(1e9, 0).UTC()
		head.Link(&e)
		stored := store.NewRow{Entry: &e}
		if r.mac != keyring.None {
			stored.MAC = keys.Sign(r.mac, e.Hash)
		}
		testenv.Must(t, s.Insert(t.Context(), store.Batch{Entries: []store.NewRow{stored}}))
		if r.voucher != keyring.None {
			testenv.Must(t, s.AddVouchers(t.Context(), []keyring.Voucher{keys.Vouch(r.voucher, id, head)}))
		}
	}
}
