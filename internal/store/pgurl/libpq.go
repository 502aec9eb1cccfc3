package pgurl

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// libpqKeys are the keys of libpq 18 that pgx does not know, and would send to
// the server as settings. Each has the variable that stands in for it, if any.
var libpqKeys = map[string]string{
	"fallback_application_name": "",
	"gssdelegation":             "PGGSSDELEGATION",
	"gssencmode":                "PGGSSENCMODE",
	"gsslib":                    "PGGSSLIB",
	"hostaddr":                  "PGHOSTADDR",
	"keepalives":                "",
	"keepalives_count":          "",
	"keepalives_idle":           "",
	"keepalives_interval":       "",
	"load_balance_hosts":        "PGLOADBALANCEHOSTS",
	"oauth_client_id":           "",
	"oauth_client_secret":       "",
	"oauth_issuer":              "",
	"oauth_scope":               "",
	"replication":               "",
	"requirepeer":               "PGREQUIREPEER",
	"requiressl":                "",
	"scram_client_key":          "",
	"scram_server_key":          "",
	"ssl_max_protocol_version":  "PGSSLMAXPROTOCOLVERSION",
	"ssl_min_protocol_version":  "PGSSLMINPROTOCOLVERSION",
	"sslcompression":            "PGSSLCOMPRESSION",
	"sslcrl":                    "PGSSLCRL",
	"sslcrldir":                 "PGSSLCRLDIR",
	"sslkeylogfile":             "",
	"tcp_user_timeout":          "",
}

// harmless are the values that can be ignored, because they ask for nothing or
// state a preference that libpq is also free to pass over.
var harmless = map[string][]string{
	"gssdelegation":      {"0"},
	"gssencmode":         {"disable", "prefer"},
	"gsslib":             {"gssapi", "sspi"},
	"load_balance_hosts": {"disable", "random"},
	"replication":        {"0", "false", "no", "off"},
	"requiressl":         {"0"},
	"sslcompression":     {"0", "1"},
}

// lookUp returns the value of one of libpqKeys, from the URL or else from the environment.
func lookUp(config *pgconn.Config, key string) string {
	if value, ok := config.RuntimeParams[key]; ok {
		return value
	}
	return os.Getenv(libpqKeys[key])
}

// applyLibpqKeys does what each of libpqKeys asks for, or returns an error that
// names it. No error repeats a value, as some are secrets.
func applyLibpqKeys(config *pgconn.Config) error {
	dialer := &net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true}}
	for _, key := range slices.Sorted(maps.Keys(libpqKeys)) {
		value, name := lookUp(config, key), key
		if _, inURL := config.RuntimeParams[key]; !inURL {
			name = libpqKeys[key] + " in the environment"
		}
		delete(config.RuntimeParams, key)
		if value == "" || slices.Contains(harmless[key], value) {
			continue
		}
		if err := apply(config, dialer, key, value); err != nil {
			return fmt.Errorf("%s %w", name, err)
		}
	}
	config.DialFunc = dialer.DialContext // pgx applies connect_timeout through the context
	return nil
}

func apply(config *pgconn.Config, dialer *net.Dialer, key, value string) error {
	switch key {
	case "fallback_application_name":
		config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], value)
		return nil
	case "hostaddr":
		return setAddresses(config, strings.Split(value, ","))
	case "keepalives", "keepalives_count", "keepalives_idle", "keepalives_interval", "tcp_user_timeout":
		return setSocketOption(dialer, key, value)
	case "ssl_max_protocol_version", "ssl_min_protocol_version":
		return setTLSVersion(config, key, value)
	}
	if values := harmless[key]; values != nil {
		return fmt.Errorf("is supported only as %s", strings.Join(values, " or "))
	}
	return errors.New("is not supported: leave it out")
}

func setSocketOption(dialer *net.Dialer, key, value string) error {
	parsed, err := strconv.ParseInt(strings.TrimSpace(value), 10, 32)
	if err != nil {
		return errors.New("must be a whole number")
	}
	n := cmp.Or(int(parsed), -1) // libpq writes 0 for the system's default, and Go a negative number
	switch key {
	case "keepalives":
		if parsed == 0 {
			dialer.KeepAlive, dialer.KeepAliveConfig.Enable = -1, false
		}
	case "keepalives_count":
		dialer.KeepAliveConfig.Count = n
	case "keepalives_idle":
		dialer.KeepAliveConfig.Idle = time.Duration(n) * time.Second
	case "keepalives_interval":
		dialer.KeepAliveConfig.Interval = time.Duration(n) * time.Second
	case "tcp_user_timeout":
		setUserTimeout(dialer, max(n, 0))
	}
	return nil
}

var tlsVersions = map[string]uint16{
	"tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13,
}

func setTLSVersion(config *pgconn.Config, key, value string) error {
	version, ok := tlsVersions[strings.ToLower(value)]
	if !ok {
		return errors.New("must be TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3")
	}
	for _, a := range attempts(config) {
		switch {
		case a.TLSConfig == nil:
		case key == "ssl_min_protocol_version":
			a.TLSConfig.MinVersion = version
		default:
			a.TLSConfig.MaxVersion = version
		}
	}
	return nil
}
