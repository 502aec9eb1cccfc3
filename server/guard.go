package server

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/sagalog/sagalog/server/internal/web"
)

var crossOrigin http.CrossOriginProtection

// checkSite refuses what another site makes a browser send: a post, or any
// request under a name of that site's which has been pointed at this server.
func (s *Server) checkSite(r *http.Request) error {
	if host := (&url.URL{Host: r.Host}).Hostname(); !s.acceptsHost(host) {
		return web.Problemf(http.StatusForbidden, "foreign-host",
			"this server does not go by the name %.260q; if it should, name it in Config.URL (--url) or Config.AllowHost (--allow-host)", host)
	}
	// Behind a proxy that replaces the Host header, only the configured origin shows that a post is ours.
	ownOrigin := s.mount.origin != "" && r.Header.Get("Origin") == s.mount.origin
	if crossOrigin.Check(r) != nil && !ownOrigin {
		return web.Problemf(http.StatusForbidden, "cross-site", "another site cannot post to this server")
	}
	return nil
}

// acceptsHost reports whether the server answers to a host name. It accepts any IP
// address, since only a name can be pointed elsewhere, and also no host at all, as
// from a health check in HTTP/1.0.
func (s *Server) acceptsHost(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil || host == "" {
		return true
	}
	name := strings.TrimSuffix(host, ".")
	return strings.EqualFold(name, "localhost") || name != "" && strings.EqualFold(name, s.mount.hostname) ||
		s.config.AllowHost != nil && s.config.AllowHost(name)
}
