package anchor_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/internal/test/anchortest"
)

func statusOf(t *testing.T, j *journal) *anchor.Status {
	t.Helper()
	s, err := j.Verifier().Status(t.Context())
	must(t, err)
	return s
}

func reachOf(t *testing.T, s *anchor.Status, saga string) anchor.Reach {
	t.Helper()
	r, err := s.Reach(t.Context(), saga)
	must(t, err)
	return r
}

// brokenDir returns an anchor that fails until mend is called.
func brokenDir(t *testing.T) (a anchor.Anchor, mend func()) {
	path := filepath.Join(t.TempDir(), "in the way")
	must(t, os.WriteFile(path, nil, 0o644))
	return anchor.Dir(path), func() { must(t, os.Remove(path)) }
}

func TestStatusFollowsSealing(t *testing.T) {
	each(t, func(t *testing.T, j *journal) {
		if s := statusOf(t, j); s.Lag != 0 || s.Anchors[0].Newest != nil || !s.LastSeal.IsZero() {
			t.Errorf("empty: %+v", s)
		}
		j.Append(3, "a", "b")
		if s := statusOf(t, j); s.Lag <= 0 || s.UnsealedCount != 6 || reachOf(t, s, "a").Seq != 0 {
			t.Errorf("unsealed: %+v", s)
		}
		j.Seal()
		s := statusOf(t, j)
		if s.Lag != 0 || s.UnsealedCount != 0 || *s.Anchors[0].Newest != *j.Expect().Anchors[0].Newest || s.LastSeal.IsZero() {
			t.Errorf("sealed: %+v", s)
		}
		if r := reachOf(t, s, "a"); r.Seq != 3 || !r.SealedAt.Equal(s.LastSeal) {
			t.Errorf("got %+v", r)
		}

		// Sealed, and not in the anchors that are asked.
		j.Append(1, "a")
		j.Elsewhere().Seal()
		broken, _ := brokenDir(t)
		s = statusOf(t, j.With(j.Anchors[0], broken))
		if s.Lag <= 0 || s.UnsealedCount != 0 || reachOf(t, s, "a").Seq != 3 || s.Anchors[0].Error != "" || s.Anchors[1].Error == "" {
			t.Errorf("unpublished: %+v", s)
		}
		if r := j.Expect(); r.UnanchoredCount != 1 {
			t.Errorf("a checkpoint that is in no anchor counts: %+v", r)
		}
	})
}

func TestReachAndStatusDoNotVouchForDamage(t *testing.T) {
	each(t, func(t *testing.T, j *journal) {
		anchored(j)
		s := statusOf(t, j)
		reach := func(saga string) error { _, err := s.Reach(t.Context(), saga); return err }
		j.Tamper("DELETE FROM sagalog_entries WHERE saga_id = 'a' AND seq = 5 OR saga_id = 'c'")
		wantFinding(t, reach("a"), anchor.Truncated)
		wantFinding(t, reach("c"), anchor.Deleted)
		j.Rewrite("b", 1)
		wantFinding(t, reach("b"), anchor.Rewritten)
		j.Tamper("UPDATE sagalog_leaves SET hash = (SELECT hash FROM sagalog_entries WHERE saga_id = 'b' AND seq = 5) WHERE idx = 4")
		wantFinding(t, reach("b"), anchor.Log)

		if s = statusOf(t, j); !slices.Equal(anchortest.Brief(s.Findings...), []string{"log"}) || !s.LastSeal.IsZero() || reachOf(t, s, "b").Seq != 0 {
			t.Errorf("got %+v", s)
		}
	})
}

func TestCheckWithoutAUsableAnchorIsNoPass(t *testing.T) {
	each(t, func(t *testing.T, j *journal) {
		anchored(j)
		fails := func(v *anchor.Verifier, part string) anchor.Report {
			t.Helper()
			r, err := v.Verify(t.Context(), sagalog.VerifyOptions{})
			if wantFailure(t, err, part); r.Valid {
				t.Errorf("valid, in spite of %v", err)
			}
			return r
		}
		empty := j.Elsewhere()
		if r := fails(empty.Verifier(), "holds no checkpoint"); r.Anchored || len(r.Findings) > 0 {
			t.Errorf("got %+v", r)
		}
		// Anyone has the empty checkpoint, from the public key file.
		must(t, os.WriteFile(filepath.Join(empty.Dir, "zero.checkpoint"), emptyCheckpoint(t, j.Key), 0o644))
		fails(empty.Verifier(), "holds no checkpoint")

		missing := anchor.Dir(filepath.Join(empty.Dir, "missing"))
		fails(j.With(missing).Verifier(), "no such directory")
		fails(j.With(j.Anchors[0], missing).Verifier(), "no such directory")
		fails(j.With().Verifier(), "one anchor")

		v := j.Verifier()
		v.Keys[0] = anchortest.NewKey(t, anchortest.Origin).Public()
		fails(v, "signed by another key or by none: 2")
		v.Keys = append(v.Keys, j.Key.Public())
		fails(v, "no anchor holds a checkpoint under the key")

		v = j.Verifier()
		v.MaxAge = time.Nanosecond
		fails(v, "the last seal was at")
		v.MaxAge = time.Hour
		if r, err := v.Verify(t.Context(), sagalog.VerifyOptions{}); !r.Valid {
			t.Errorf("got %+v, %v", r, err)
		}

		// What can be found is found all the same.
		j.Tamper("DELETE FROM sagalog_entries WHERE saga_id = 'a' AND seq = 5")
		if r := fails(j.With(missing, j.Anchors[0]).Verifier(), "no such directory"); len(r.Findings) != 1 {
			t.Errorf("got %+v", r)
		}
	})
}

func emptyCheckpoint(t *testing.T, key *anchor.Key) []byte {
	path := filepath.Join(t.TempDir(), "key")
	must(t, key.Save(path))
	return []byte(readText(t, path+".pub")[len(key.Public().String())+2:])
}
