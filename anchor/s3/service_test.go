package s3_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/anchor/s3"
	"github.com/sagalog/sagalog/internal/test/anchortest"
	"github.com/sagalog/sagalog/internal/test/s3test"
	"github.com/sagalog/sagalog/internal/test/storetest"
)

// behind returns the bucket's anchor by way of a mock.
func (b bucket) behind(parameters string, answer func(http.ResponseWriter, *http.Request) bool) anchor.Anchor {
	a, err := s3.Open(b.t.Context(), "s3://"+b.name+"/audit/my-journal/?endpoint="+b.Front(b.t, answer)+parameters)
	must(b.t, err)
	return a
}

func TestAServiceWithoutConditionalWritesIsSealedToAndNothingIsOverwritten(t *testing.T) {
	t.Parallel()
	b := newBucket(t, s3test.Start(t), "backblaze", true)
	var taken atomic.Bool // someone else writes the name just before the sealer does
	j := anchortest.New(t, storetest.New(t, "sqlite")).With(b.behind("", func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("If-None-Match") == "" {
			return false
		}
		if taken.Load() {
			if err := b.put(strings.TrimPrefix(r.URL.Path, "/backblaze/"), "theirs"); err != nil {
				t.Error(err)
			}
		}
		s3test.Refuse(w, http.StatusNotImplemented, "NotImplemented")
		return true
	}))
	j.Append(1, "a")
	j.Seal()
	warns(t, j.Expect())
	if lock := b.newestLock(); lock != "COMPLIANCE 8760h" {
		t.Errorf("the lock is %s", lock)
	}

	taken.Store(true)
	j.Append(1, "a")
	if _, err := j.Sealer().Seal(t.Context()); err == nil || !strings.Contains(err.Error(), "it is left alone") || len(b.versions()) != 2 {
		t.Errorf("the bucket has %d versions, and the seal says %v", len(b.versions()), err)
	}
}

// MinIO has no event holds, so the mock has the bucket's default and takes the checkpoint.
func TestALockInARequestIsNeverWeakerThanTheBucketsDefault(t *testing.T) {
	t.Parallel()
	const (
		compliance30 = "<Mode>COMPLIANCE</Mode><Days>30</Days>"
		governance30 = "<Mode>GOVERNANCE</Mode><Days>30</Days>"
		hold         = "<DefaultEventHold><Years>1</Years></DefaultEventHold>"
		bucketsOwn   = ""
	)
	b := newBucket(t, s3test.Start(t), "held", true)
	j := anchortest.New(t, storetest.New(t, "sqlite"))
	j.Append(1, "a")
	for _, c := range []struct {
		defaults         []string // at each seal
		parameters, want string
	}{
		{[]string{compliance30 + hold}, "", bucketsOwn},
		{[]string{compliance30}, "&retain=1d", bucketsOwn},
		{[]string{compliance30}, "&mode=governance", bucketsOwn},
		{[]string{governance30}, "&retain=1d", bucketsOwn},
		{[]string{governance30}, "&retain=1d&mode=compliance", "COMPLIANCE 30 days"},
		{[]string{governance30}, "&retain=40d", "COMPLIANCE 40 days"},
		{[]string{governance30}, "&retain=40d&mode=governance", "GOVERNANCE 40 days"},
		{[]string{compliance30}, "&retain=40d&mode=governance", "mode=governance would weaken"},
		{[]string{compliance30 + hold}, "&retain=40d", "COMPLIANCE 40 days ON 366"},
		{[]string{"<Mode>GOVERNANCE</Mode>" + hold}, "&mode=compliance", "COMPLIANCE ON 366"},
		{[]string{compliance30, "<Mode>COMPLIANCE</Mode><Years>7</Years>"}, "&retain=40d", bucketsOwn},
		{[]string{compliance30 + hold, ""}, "", "COMPLIANCE 30 days ON 366"},
	} {
		var byDefault, stated atomic.Value
		a := b.behind(c.parameters, func(w http.ResponseWriter, r *http.Request) bool {
			switch {
			case r.URL.Query().Has("object-lock"):
				fmt.Fprintf(w, "<ObjectLockConfiguration><ObjectLockEnabled>Enabled</ObjectLockEnabled>"+
					"<Rule><DefaultRetention>%s</DefaultRetention></Rule></ObjectLockConfiguration>", byDefault.Load())
			case r.Method == http.MethodPut:
				stated.Store(lockIn(r.Header))
			default:
				return false
			}
			return true
		})
		for _, d := range c.defaults {
			byDefault.Store(d)
			stated.Store("no request")
			if _, err := j.With(a).Sealer().Seal(t.Context()); err != nil {
				stated.Store(err.Error())
			}
		}
		got := stated.Load().(string)
		if refused := strings.HasPrefix(c.want, "mode=") && strings.Contains(got, c.want); got != c.want && !refused {
			t.Errorf("%q with %q: got %q, want %q", c.defaults, c.parameters, got, c.want)
		}
	}
}

// lockIn writes the lock of a request as its mode, its days, and its event hold with the days of that.
func lockIn(h http.Header) string {
	get := func(name string) string { return h.Get("X-Amz-Object-Lock-" + name) }
	days := ""
	if until, err := time.Parse(time.RFC3339, get("Retain-Until-Date")); err == nil {
		days = fmt.Sprintf("%.0f days", time.Until(until).Hours()/24)
	}
	return strings.Join(strings.Fields(get("Mode")+" "+days+" "+get("Event-Hold")+" "+get("Event-Hold-Duration-Days")), " ")
}

func TestACheckpointUnderAnEventHoldCountsAsLocked(t *testing.T) {
	t.Parallel()
	b := newBucket(t, s3test.Start(t), "held", true)
	j := anchortest.New(t, storetest.New(t, "sqlite")).With(b.behind("", func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("retention") {
			fmt.Fprint(w, "<Retention><Mode>COMPLIANCE</Mode><EventHold>ON</EventHold></Retention>")
		}
		return r.URL.Query().Has("retention")
	}))
	j.Append(1, "a")
	j.Seal()
	warns(t, j.Expect())
}

func TestACheckpointInGlacierIsBlamedOnTheLifecycleRule(t *testing.T) {
	t.Parallel()
	rule := func(id, status, prefix, class string) string {
		return fmt.Sprintf("<Rule><ID>%s</ID><Status>%s</Status><Filter><Prefix>%s</Prefix></Filter>"+
			"<Transition><Days>30</Days><StorageClass>%s</StorageClass></Transition></Rule>", id, status, prefix, class)
	}
	rules := rule("videos", "Enabled", "videos/", "GLACIER") + rule("off", "Disabled", "", "GLACIER") +
		rule("instant", "Enabled", "", "GLACIER_IR") + rule("cold-audit", "Enabled", "audit/", "DEEP_ARCHIVE")
	b := newBucket(t, s3test.Start(t), "cold", true)
	j := anchortest.New(t, storetest.New(t, "sqlite")).With(b.anchor(""))
	j.Append(1, "a")
	j.Seal()
	for want, mayReadRules := range map[string]bool{`the lifecycle rule "cold-audit" has moved it`: true, "a lifecycle rule has moved it": false} {
		j.Append(1, "a")
		j.Seal()
		cold := j.With(b.behind("", func(w http.ResponseWriter, r *http.Request) bool {
			switch {
			case r.URL.Query().Has("lifecycle") && mayReadRules:
				fmt.Fprint(w, "<LifecycleConfiguration>"+rules+"</LifecycleConfiguration>")
			case r.URL.Query().Has("lifecycle"):
				s3test.Refuse(w, http.StatusForbidden, "AccessDenied")
			case strings.Contains(r.URL.Path, "-size1-"):
				s3test.Refuse(w, http.StatusForbidden, "InvalidObjectState")
			default:
				return false
			}
			return true
		}))
		cold.Append(1, "a")
		cold.Seal()
		r, err := cold.Verifier().Verify(t.Context(), sagalog.VerifyOptions{})
		if r.Valid || len(r.Findings) > 0 || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want a failure that says %q, got %+v, %v", want, r.Report, err)
		}
	}
}
