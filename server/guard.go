package server

import (
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/sagalog/sagalog/internal/token"
	"github.com/sagalog/sagalog/server/internal/web"
)

var crossOrigin http.CrossOriginProtection

// checkSite refuses what another site makes a browser send: a post, or any
// request under a name of that site's which has been pointed at this server.
func (s *Server) checkSite(r *http.Request) error {
	if host := (&url.URL{Host: r.Host}).Hostname(); !s.isOwn(host) {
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

// isOwn takes any address, since only a name can be pointed elsewhere, and also no
// host at all, as from a health check in HTTP/1.0.
func (s *Server) isOwn(host string) bool {
	c := &s.config
	is := func(name string) bool { return strings.EqualFold(name, strings.TrimSuffix(host, ".")) }
	_, notAddress := netip.ParseAddr(host)
	return notAddress == nil || host == "" || is("localhost") ||
		s.mount.hostname != "" && is(s.mount.hostname) || c.AllowHost != nil && c.AllowHost(strings.TrimSuffix(host, "."))
}

// admit returns who is asking, if they may. A cookie counts only for pages, so no
// other site can have a browser use the API.
func (s *Server) admit(r *http.Request, route *web.Route) (h token.Holder, err error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	session := s.console.Session(r)
	switch {
	case strings.EqualFold(scheme, "Bearer"):
		h, err = s.tokens.Holder(strings.TrimSpace(secret))
	case route.Fail != nil && session != "":
		h, err = s.tokens.SessionHolder(session, s.backend.Engine.Now())
	default:
		return h, web.Problemf(http.StatusUnauthorized, "unauthorized", "send a token, as Authorization: Bearer TOKEN")
	}
	switch {
	case errors.Is(err, token.ErrUnknown):
		return h, web.Problemf(http.StatusUnauthorized, "unauthorized", "%v", err)
	case err != nil:
		return h, errors.Join(web.Problemf(http.StatusServiceUnavailable, "unavailable", "the server cannot read its tokens; its log says why"), err)
	case !h.May(route.Roles...):
		return h, web.Forbidden("%q is an %s, and this takes an %s", h.Name, h.Role, route.Roles[0])
	}
	return h, nil
}
