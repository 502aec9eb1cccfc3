package pgurl

import (
	"crypto/tls"
	"strings"
	"testing"
	"time"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestAPasswordThatWouldSpillIsRefusedUnquoted(t *testing.T) {
	for _, url := range []string{
		"postgres://app:a@secret@localhost/shop",
		"postgres://app:12/secret@localhost/shop",
		"postgres://app:12/secret==@localhost/shop?sslmode=disable",
		"postgres://app:a=b@secret@localhost/shop",
		"postgres://app:secret%zz@localhost/shop",
		"postgres://app:secret@localhost:port/shop",
		"postgres://app:secret@localhost/shop?sslmode=perhaps",
		"postgres://localhost?password=a@secret",
		"postgres://localhost/shop?password=a&secret",
		"host=localhost password=a secret",
	} {
		if config, err := Parse(url); err == nil {
			t.Errorf("%s was taken for %s", url, Name(config))
		} else if strings.Contains(err.Error(), "secret") || !strings.Contains(err.Error(), "URL is not valid") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestWellFormedURLsAreRead(t *testing.T) {
	for url, password := range map[string]string{
		"postgres://app:a%2Fb%40c=@localhost:6432/shop":                 "a/b@c=",
		"postgresql://localhost:6432/shop?user=me@example&password=a@b": "a@b",
		"postgres://app:a:b@localhost:6432/shop?application_name=a@b":   "a:b",
	} {
		config, err := Parse(url)
		testenv.Must(t, err)
		if !Is(url) || config.ConnConfig.Password != password || Name(config) != `database "shop" on localhost:6432` {
			t.Errorf("%s: got %s with password %q", url, Name(config), config.ConnConfig.Password)
		}
	}
}

func TestTheURLOverridesTheDefaults(t *testing.T) {
	config, err := Parse("postgres://localhost/shop?pool_max_conns=1&connect_timeout=3&application_name=mine")
	testenv.Must(t, err)
	if c := config.ConnConfig; config.MaxConns != 1 || c.ConnectTimeout != 3*time.Second || c.RuntimeParams["application_name"] != "mine" {
		t.Errorf("got %d connections, a timeout of %s and %v", config.MaxConns, c.ConnectTimeout, c.RuntimeParams)
	}
}

func TestAKeyThatCannotBeHonouredIsNamedWithoutItsValue(t *testing.T) {
	for _, parameter := range []string{
		"gssencmode=require", "sslcrl=secret", "sslcrldir=secret", "requirepeer=secret", "requiressl=1", "replication=database",
		"oauth_client_secret=secret", "scram_client_key=secret", "keepalives_idle=secret", "ssl_min_protocol_version=secret",
		"hostaddr=secret", "hostaddr=127.0.0.1,127.0.0.2", "pool_max_conns=secret", "connect_timeout=x",
	} {
		key, _, _ := strings.Cut(parameter, "=")
		_, err := Parse("postgres://localhost/shop?" + parameter)
		if err == nil || !strings.Contains(err.Error(), key) || strings.Contains(strings.Replace(err.Error(), key, "", 1), "secret") {
			t.Errorf("%s: got %v", parameter, err)
		}
	}
	t.Setenv("PGGSSENCMODE", "require")
	if _, err := Parse("postgres://localhost/shop"); err == nil || !strings.Contains(err.Error(), "PGGSSENCMODE") {
		t.Errorf("got %v", err)
	}
	_, err := Parse("postgres://localhost/shop?gssencmode=disable")
	testenv.Must(t, err)
}

func TestHostaddrReplacesTheAddressAndKeepsTheNameForTLS(t *testing.T) {
	for url, want := range map[string]string{
		"postgres://a.example,b.example/shop?hostaddr=127.0.0.1,::1&sslmode=verify-full": "127.0.0.1 as a.example, ::1 as b.example",
		"postgres://a.example,b.example/shop?hostaddr=,::1":                              "a.example as a.example, a.example, ::1 as b.example, ::1",
		"postgres:///shop?host=/run&hostaddr=127.0.0.1&sslmode=verify-full":              "127.0.0.1 as 127.0.0.1",
		"host=/run hostaddr=::1 sslmode=verify-full":                                     "::1 as ::1",
	} {
		config, err := Parse(url)
		testenv.Must(t, err)
		var got []string
		for _, a := range attempts(&config.ConnConfig.Config) {
			if a.TLSConfig == nil {
				got = append(got, a.Host)
			} else {
				got = append(got, a.Host+" as "+a.TLSConfig.ServerName)
			}
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q", url, got)
		}
	}
}

func TestTLSVersionsApplyToEachHost(t *testing.T) {
	config, err := Parse("postgres://a.example,b.example/shop?sslmode=require&ssl_min_protocol_version=TLSv1.1&ssl_max_protocol_version=TLSv1.2")
	testenv.Must(t, err)
	for _, a := range attempts(&config.ConnConfig.Config) {
		if a.TLSConfig.MinVersion != tls.VersionTLS11 || a.TLSConfig.MaxVersion != tls.VersionTLS12 {
			t.Errorf("%s may use the versions %x to %x", a.Host, a.TLSConfig.MinVersion, a.TLSConfig.MaxVersion)
		}
	}
}
