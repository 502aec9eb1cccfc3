package server_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/internal/test/anchortest"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
	"github.com/sagalog/sagalog/server"
)

func TestTheZeroConfigLetsInOnlyTheLocalToken(t *testing.T) {
	t.Parallel()
	r := startSQLite(t, func(c *setUp) { c.Config = server.Config{} })
	for _, route := range r.Routes() {
		if !route.Open {
			r.do(nobody, requestFor(route), "").want(401).lacks(r.LocalToken())
			r.do(nobody, requestFor(route), "", "Authorization", "Bearer ").want(401)
		}
	}
	r.get(nobody, "/signin").want(200).lacks(r.LocalToken())
	r.do(nobody, "GET /v1/sagas", "", "Authorization", "Bearer "+r.LocalToken()).want(200)
}

func TestAKeyAndAnAnchorAreEnoughToSealAndVerify(t *testing.T) {
	t.Parallel()
	j := anchortest.New(t, storetest.New(t, "sqlite"))
	j.Append(2, "s")
	r := start(t, j.DB, func(c *setUp) { c.Key, c.Anchors = j.Key, j.Anchors })
	r.await("/saga?id=s", "Intact and anchored")
	r.do(auditor, "POST /v1/verification", "").want(200, "verdict", "verified", "anchoring.error", "")
}

func TestNewRefusesAConfigThatCannotWork(t *testing.T) {
	t.Parallel()
	key, err := anchor.GenerateKey("example.com/journal/1")
	testenv.Must(t, err)
	j := storetest.New(t, "sqlite").Journal(t)
	for _, c := range []struct {
		config server.Config
		want   string
	}{
		{server.Config{Anchors: []anchor.Anchor{anchor.Dir(t.TempDir())}}, "Config.Key"},
		{server.Config{Key: key}, "Config.Anchors"},
		{server.Config{PublicKeys: []*anchor.PublicKey{key.Public()}}, "Config.Anchors"},
		{server.Config{URL: "admin/sagalog"}, "Config.URL"},
		{server.Config{URL: "//example.com/sagalog"}, "Config.URL"},
		{server.Config{URL: "ftp://example.com"}, "Config.URL"},
		{server.Config{URL: "https://ann:secret@example.com"}, "no user"},
		{server.Config{URL: "/sagalog?a=b"}, "no query"},
		{server.Config{URL: "/a//b"}, "single slashes"},
		{server.Config{URL: "/a/../b"}, "dots"},
		{server.Config{URL: "/a%2Fb"}, "letters"},
		{server.Config{URL: `/{tenant}/"`}, "letters"},
		{server.Config{SignInURL: "/login"}, "Config.Identify"},
		{server.Config{SignInURL: "login", Identify: identify}, "Config.SignInURL"},
		{server.Config{SignInURL: "javascript:void(0)", Identify: identify}, "Config.SignInURL"},
		{server.Config{URL: "/sagalog", SignInURL: "https://id.example/login", Identify: identify}, "give Config.URL its scheme and host"},
		{server.Config{SealEvery: -time.Second}, "negative"},
		{server.Config{CheckEvery: -time.Second}, "negative"},
	} {
		if _, err := server.New(j, c.config); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want an error with %q", c.config, err, c.want)
		}
	}
}

func TestNewRefusesAJournalWithAMistakeInItsOptions(t *testing.T) {
	t.Parallel()
	j := sagalog.New(storetest.New(t, "sqlite").Store(t), sagalog.WithSecrets([]byte("short"), "card"))
	defer j.Close()
	if _, err := server.New(j, server.Config{}); err == nil || !strings.Contains(err.Error(), "key") {
		t.Errorf("got %v, want an error about the key", err)
	}
}
