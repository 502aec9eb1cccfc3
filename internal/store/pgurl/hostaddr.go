package pgurl

import (
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// attempts lists the ways in which pgx tries to connect, in order. The first is a copy.
func attempts(config *pgconn.Config) []*pgconn.FallbackConfig {
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	return append([]*pgconn.FallbackConfig{first}, config.Fallbacks...)
}

// needsHost reports whether there is a hostaddr and no host name. pgx has then
// chosen a Unix socket and set up no TLS, so it must read the URL again with a host.
func needsHost(config *pgconn.Config) bool {
	network, _ := pgconn.NetworkAddress(config.Host, config.Port)
	return network == "unix" && lookUp(config, "hostaddr") != ""
}

// withHost returns the URL, or the list of keywords, with another host.
func withHost(location, host string) string {
	switch {
	case !Is(location):
		return location + " host='" + host + "'"
	case strings.Contains(location, "?"):
		return strings.TrimSuffix(location, "&") + "&host=" + url.QueryEscape(host)
	}
	return location + "?host=" + url.QueryEscape(host)
}

// setAddresses connects to each host at its address, or by its name if that is
// empty. The name is still what a certificate and the password file must match.
func setAddresses(config *pgconn.Config, addresses []string) error {
	all, perHost := attempts(config), 1
	usesTLS := func(a *pgconn.FallbackConfig) bool { return a.TLSConfig != nil }
	if slices.ContainsFunc(all, func(a *pgconn.FallbackConfig) bool { return usesTLS(a) != usesTLS(all[0]) }) {
		perHost = 2 // sslmode is prefer or allow
	}
	if len(all) != perHost*len(addresses) {
		return errors.New("must have one address for each host")
	}
	for i, a := range all {
		address := addresses[i/perHost]
		if address == "" {
			continue
		}
		if _, err := netip.ParseAddr(address); err != nil {
			return errors.New("must be a numeric IP address")
		}
		a.Host = address
	}
	config.Host = all[0].Host
	return nil
}
