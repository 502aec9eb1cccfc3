// Package pgurl reads PostgreSQL URLs without ever repeating their passwords.
package pgurl

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// Is reports whether s is meant as a PostgreSQL URL.
func Is(s string) bool {
	return strings.HasPrefix(s, "postgres://") || strings.HasPrefix(s, "postgresql://")
}

// Parse is [pgxpool.ParseConfig] with sagalog's defaults, and with the keys of libpq that pgx lacks.
func Parse(url string) (*pgxpool.Config, error) {
	if hasUnescapedPassword(url) {
		return nil, errUnreadable
	}
	config, err := pgxpool.ParseConfig(url)
	if err == nil && needsHost(&config.ConnConfig.Config) {
		config, err = pgxpool.ParseConfig(withHost(url, lookUp(&config.ConnConfig.Config, "hostaddr")))
	}
	if err != nil {
		return nil, explain(err)
	}
	if err := applyLibpqKeys(&config.ConnConfig.Config); err != nil {
		return nil, fmt.Errorf("the PostgreSQL URL is not valid: %w", err)
	}
	// Every query needs this cache. A URL made for a pooler may turn it off, though it is safe there.
	config.ConnConfig.DescriptionCacheCapacity = max(config.ConnConfig.DescriptionCacheCapacity, 128)
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 10 * time.Second
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = int32(min(runtime.GOMAXPROCS(0), 30) + 2) // a reader for each core, and room to append
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "sagalog"
	}
	return config, nil
}

// badValue matches pgx's complaint about the value of one of its own keys.
var badValue = regexp.MustCompile(`^cannot parse [a-z_]+`)

// explain rewords an error of pgx, which quotes the URL and masks the password only where it can find it.
func explain(err error) error {
	_, reason, ok := strings.Cut(err.Error(), "`: ")
	if complaint := badValue.FindString(reason); complaint != "" {
		reason = complaint
	} else if !ok || strings.Contains(reason, "parse") {
		return errUnreadable
	}
	return fmt.Errorf("the PostgreSQL URL is not valid: %s", reason)
}

// firstParameter matches a path, up to the value of the query's first parameter.
var firstParameter = regexp.MustCompile(`/[^?]*\?[a-z_]+=`)

// hasUnescapedPassword detects a password with a bare / or @. Part of it would be taken
// for the host or the database, and show in the errors of every later step.
func hasUnescapedPassword(url string) bool {
	_, rest, _ := strings.Cut(url, "://")
	if span := firstParameter.FindStringIndex(rest); span != nil {
		rest = rest[:span[1]] // a value may hold an @
	}
	credentials := rest[:max(0, strings.LastIndex(rest, "@"))]
	return strings.ContainsAny(credentials, ":=") && strings.ContainsAny(credentials, "/@?#")
}

var errUnreadable = errors.New("the PostgreSQL URL is not valid: write it as postgres://USER@HOST:PORT/DATABASE, " +
	"and percent-encode a password or put it in PGPASSWORD")

// Name says where config points.
func Name(config *pgxpool.Config) string {
	c := config.ConnConfig
	return fmt.Sprintf("database %q on %s:%d", c.Database, c.Host, c.Port)
}
