package server

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/sagalog/sagalog/server/internal/web"
)

// A mount is where clients reach a server.
type mount struct {
	origin   string // such as "https://example.com:8443", or "" if it is not known
	hostname string // that of origin
	prefix   string // such as "/admin/sagalog", or "" at the root
}

// plainPrefix matches a path that needs no escaping in a URL, a page, a cookie or
// YAML, and that no browser or router would rewrite.
var plainPrefix = regexp.MustCompile(`^(/\.*[\w~-][\w.~-]*)*$`)

// parseMount reads [Config.URL]. Its errors do not quote that, as it could hold a password.
func parseMount(address string) (mount, error) {
	u, err := url.Parse(address)
	if err != nil || address != "" && !isWebAddress(u) || u.RawQuery != "" || u.Fragment != "" {
		return mount{}, errors.New("the address in Config.URL (--url) must be like https://example.com/admin/sagalog/, with no user and no query; in a Config, the path alone will do")
	}
	m := mount{hostname: u.Hostname(), prefix: strings.TrimSuffix(escapedPath(u), "/")}
	if u.Host != "" {
		m.origin = u.Scheme + "://" + u.Host
	}
	if !plainPrefix.MatchString(m.prefix) {
		return mount{}, errors.New("the path of Config.URL (--url) may hold only ASCII letters, digits and - _ . ~ between single slashes, and no segment of dots alone")
	}
	return m, nil
}

// isWebAddress reports whether u is a whole HTTP URL, or a path from the root of a host.
func isWebAddress(u *url.URL) bool {
	if u.Scheme == "" {
		return u.Host == "" && strings.HasPrefix(u.Path, "/")
	}
	return (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" && u.User == nil
}

// escapedPath returns a path as it was sent. EscapedPath alone would turn %2F into a
// slash if another character is not escaped.
func escapedPath(u *url.URL) string { return cmp.Or(u.RawPath, u.EscapedPath()) }

// pathOf returns the escaped path of a request below the prefix. If the server is not
// mounted where its Config says, the error names the cause.
func (m mount) pathOf(r *http.Request) (string, error) {
	removed := removedPrefix(r)
	whole := removed + escapedPath(r.URL)
	path, ok := strings.CutPrefix(whole, m.prefix)
	ok = ok && (path == "" || path[0] == '/')
	switch {
	case removed != "" && (!ok || m.prefix == ""):
		return "", noRoute("a handler such as http.StripPrefix removed %.200q from the path, and the server expects to be at %s/; "+
			"give Config.URL the whole path at which it is mounted", removed, m.prefix)
	case !ok:
		return "", noRoute("the server is at %s/, as Config.URL (--url) says, and %.200q is not below that; a proxy in front must keep the path", m.prefix, whole)
	case path == "" && m.prefix != "" && strings.HasSuffix(r.Pattern, m.prefix):
		// A redirect would lead to the mux's own 404, which explains nothing.
		return "", noRoute("the server is at %s/, and is mounted with the pattern %q, which needs a slash at its end", m.prefix, r.Pattern)
	}
	return path, nil
}

// removedPrefix returns what a handler in front has cut from the start of the path.
func removedPrefix(r *http.Request) string {
	path := escapedPath(r.URL)
	sent, err := url.ParseRequestURI(r.RequestURI)
	if err != nil || !strings.HasSuffix(escapedPath(sent), path) {
		return ""
	}
	return strings.TrimSuffix(escapedPath(sent), path)
}

// unknownPath explains a request below the prefix that matches no route.
func (m mount) unknownPath(r *http.Request) error {
	_, mountedAt, _ := strings.Cut(r.Pattern, "/")
	if strings.HasSuffix(mountedAt, "/") && len(mountedAt) > len(m.prefix) {
		return noRoute("there is no such route; the server expects to be at %s/, so if it should be at /%s, give that as Config.URL", m.prefix, mountedAt)
	}
	return noRoute("there is no such route; a slash in a saga id is written %%2F")
}

func noRoute(format string, args ...any) error {
	return web.Problemf(http.StatusNotFound, "no-route", format, args...)
}

// adapt returns the routes as they are served under the prefix.
func (m mount) adapt(routes []web.Route) []web.Route {
	if m.prefix == "" {
		return routes
	}
	for i, route := range routes {
		if route.Path == "/v1/openapi.yaml" {
			routes[i].Handle = func(w http.ResponseWriter, r *web.Request) error {
				if err := route.Handle(w, r); err != nil {
					return err
				}
				// A path alone is right under every name by which clients reach the server.
				_, err := fmt.Fprintf(w, "\nservers: [{url: %q}]\n", m.prefix)
				return err
			}
		}
	}
	return append(routes, web.Route{Method: http.MethodGet, Path: "", Open: true, Handle: addSlash})
}

// addSlash redirects from the prefix alone to the console's first page.
func addSlash(w http.ResponseWriter, r *web.Request) error {
	to := url.URL{Path: r.Prefix + "/", RawQuery: r.URL.RawQuery}
	http.Redirect(w, r.Request, to.String(), http.StatusTemporaryRedirect)
	return nil
}
