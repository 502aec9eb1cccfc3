// Package console is the pages for approvers and auditors. They are rendered on
// the server and work without script, which only keeps them up to date.
package console

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/token"
	"github.com/sagalog/sagalog/server/internal/watch"
	"github.com/sagalog/sagalog/server/internal/web"
)

//go:embed pages static
var files embed.FS

// A Console serves the pages of one journal.
type Console struct {
	*web.Backend
	tokens *token.Keyring
	secure bool // browsers reach it by HTTPS
	pages  map[string]*template.Template
}

// New returns a console. If secure is set, browsers send its cookie only by HTTPS.
func New(b *web.Backend, tokens *token.Keyring, secure bool) *Console {
	c := &Console{b, tokens, secure, map[string]*template.Template{}}
	shared := template.Must(template.New("layout.html").Funcs(functions).ParseFS(files, "pages/shared/*.html"))
	names, _ := fs.Glob(files, "pages/*.html") // the pattern is well-formed
	for _, name := range names {
		c.pages[path.Base(name)] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return c
}

// Routes returns the pages. They take a saga's id in the query, since a browser
// would change some ids in a path.
func (c *Console) Routes() []web.Route {
	const get, post = http.MethodGet, http.MethodPost
	routes := []web.Route{
		{Method: get, Path: "/static/{name}", Open: true, Handle: static},
		{Method: get, Path: "/signin", Open: true, Handle: c.signInPage},
		{Method: post, Path: "/signin", Open: true, Handle: c.signIn},
		{Method: post, Path: "/signout", Open: true, Handle: c.signOut},

		{Method: get, Path: "/", Roles: web.Readers, Handle: c.inbox},
		{Method: get, Path: "/sagas", Roles: web.Readers, Handle: c.list},
		{Method: get, Path: "/saga", Roles: web.Readers, Handle: c.saga},
		{Method: get, Path: "/saga/entry", Roles: web.Readers, Handle: c.entry},
		{Method: get, Path: "/saga/export", Roles: web.Readers, Slow: true, Handle: download("jsonl", c.Export)},
		{Method: get, Path: "/saga/proof", Roles: web.Readers, Slow: true, Handle: download("proof", c.Prove)},
		{Method: get, Path: "/integrity", Roles: web.Readers, Handle: c.integrity},
		{Method: post, Path: "/integrity", Roles: web.Readers, Handle: c.checkNow},

		{Method: post, Path: "/saga/decide", Roles: web.Approvers, Handle: c.decide},
		{Method: post, Path: "/saga/resolve", Roles: web.Approvers, Handle: c.resolve},
		{Method: get, Path: "/saga/undo", Roles: web.Approvers, Handle: c.undoPlan},
		{Method: post, Path: "/saga/undo", Roles: web.Approvers, Handle: c.requestUndo},
	}
	for i := range routes {
		routes[i].Fail = c.fail
	}
	return routes
}

// Path returns the page of a saga or, for "", that of the findings.
func Path(sagaID string) string {
	if sagaID == "" {
		return "/integrity"
	}
	return "/saga?id=" + url.QueryEscape(sagaID)
}

func static(w http.ResponseWriter, r *web.Request) error {
	name := r.PathValue("name")
	contentType := map[string]string{"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}[name]
	if contentType == "" {
		return web.Problemf(http.StatusNotFound, "no-route", "there is no such file")
	}
	w.Header().Set("Content-Type", contentType+"; charset=utf-8")
	http.ServeFileFS(w, r.Request, files, "static/"+name)
	return nil
}

// A frame is what each page has around its content.
type frame struct {
	Title     string
	Holder    token.Holder
	MayAct    bool
	Integrity watch.View
	// Version, if set, lets the page ask whether there is a newer one.
	Version string
}

func (c *Console) frame(r *web.Request, title string) frame {
	return frame{Title: title, Holder: r.Holder, MayAct: r.Holder.May(web.Approvers...), Integrity: c.Integrity.View()}
}

// unchanged gives the page a version, which is made of the cheap facts that it
// depends on. If the browser has that version, unchanged answers 204 and returns true.
func (f *frame) unchanged(w http.ResponseWriter, r *web.Request, facts ...any) bool {
	f.Version = engine.InputHash(fmt.Appendln(nil, f.Integrity.Verdict, f.Integrity.HeldUp(), len(f.Integrity.Findings), facts))
	if r.Header.Get("Sagalog-Version") != f.Version {
		return false
	}
	w.WriteHeader(http.StatusNoContent)
	return true
}

func (c *Console) render(w http.ResponseWriter, status int, page string, data any) error {
	var body bytes.Buffer
	if err := c.pages[page].Execute(&body, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, err := w.Write(body.Bytes())
	return err
}

func (c *Console) fail(w http.ResponseWriter, r *web.Request, p *web.Problem) {
	if p.Status == http.StatusUnauthorized {
		next := "/"
		if r.Method == http.MethodGet {
			next = r.URL.RequestURI()
		}
		_ = c.signInForm(w, p.Status, next, "") // an error means that the browser has gone
		return
	}
	_ = c.render(w, p.Status, "problem.html", struct {
		frame
		Problem *web.Problem
		SagaID  string
	}{c.frame(r, p.Title), p, r.Form.Get("id")})
}

func redirect(w http.ResponseWriter, r *web.Request, to string) error {
	http.Redirect(w, r.Request, to, http.StatusSeeOther)
	return nil
}
