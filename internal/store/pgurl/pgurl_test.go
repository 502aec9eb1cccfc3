package pgurl

import (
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
