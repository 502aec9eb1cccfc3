package server_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/internal/test/anchortest"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
	"github.com/sagalog/sagalog/internal/token"
	"github.com/sagalog/sagalog/server"
)

func TestMain(m *testing.M) { storetest.Main(m, nil) }

// The holders of tokens.
const (
	agent      = "payments-agent"
	otherAgent = "other-agent"
	auditor    = "external-audit"
	approver   = "duty manager"
	nobody     = ""
)

var roles = map[string]token.Role{agent: token.Agent, otherAgent: token.Agent, auditor: token.Auditor, approver: token.Approver}

const testPolicy = `
redact: [card]
tools:
  "wire*": {approve: args.amount > 500, expires: 1h}
  drop_table: {deny: true, reason: never in production}
`

func writeFile(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	testenv.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// A client talks to one server, and holds each exchange against the OpenAPI file.
type client struct {
	t          testing.TB
	url        string
	tokensFile string
	tokens     map[string]string // by name
	http       *http.Client
	succeeded  *sync.Map // of operation ids
}

func newClient(t testing.TB) client {
	c := client{t: t, tokensFile: filepath.Join(t.TempDir(), "tokens"), tokens: map[string]string{}, succeeded: &sync.Map{}}
	for name, role := range roles {
		secret, err := token.Add(c.tokensFile, token.Holder{Name: name, Role: role})
		testenv.Must(t, err)
		c.tokens[name] = secret
	}
	c.http = &http.Client{
		Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c
}

// A rig is a server in this process, with a clock that can be put forward.
type rig struct {
	client
	*server.Server
	db      *storetest.DB
	journal *sagalog.Journal
	ahead   atomic.Int64
	stop    func()
}

// A setUp is what a test can change about its server.
type setUp struct {
	server.Config
	now func() time.Time
	// front returns the handler of the program in which the server is mounted at path.
	front func(http.Handler) http.Handler
	path  string
	// origin is where the server will listen, for a test to read.
	origin string
}

func start(t testing.TB, db *storetest.DB, options ...func(*setUp)) *rig {
	r := &rig{client: newClient(t), db: db}
	listener := httptest.NewUnstartedServer(nil)
	c := setUp{
		origin: "http://" + listener.Listener.Addr().String(),
		Config: server.Config{TokensFile: r.tokensFile, PolicyFile: writeFile(t, "policy.yaml", testPolicy)},
		now:    func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) },
		front:  func(s http.Handler) http.Handler { return s },
	}
	for _, apply := range options {
		apply(&c)
	}
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	j := sagalog.New(db.AsApplication(t).Store(t), sagalog.WithClock(c.now), sagalog.WithLogger(log))
	r.journal = j
	var err error
	r.Server, err = server.New(j, c.Config)
	testenv.Must(t, err)
	listener.Config.Handler = c.front(r.Server)
	listener.Start()
	r.url = listener.URL + c.path
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		listener.Close()
		if err := j.Close(); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(r.stop)
	return r
}

func startSQLite(t testing.TB, options ...func(*setUp)) *rig {
	return start(t, storetest.New(t, "sqlite"), options...)
}

// checking has a server check j against its anchors, and leaves sealing to the test.
func checking(j *anchortest.Journal) func(*setUp) {
	return func(c *setUp) {
		c.PublicKeys, c.Anchors = []*anchor.PublicKey{j.Key.Public()}, j.Anchors
	}
}

func sealing(j *anchortest.Journal) func(*setUp) {
	return func(c *setUp) {
		checking(j)(c)
		c.Key, c.SealEvery, c.CheckEvery = j.Key, 100*time.Millisecond, time.Hour
	}
}

// patience is how long a test waits for what should happen at once.
const patience = 2 * time.Minute

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

type reply struct {
	t       testing.TB
	request string
	status  int
	header  http.Header
	body    string
}

// try takes a request as "POST /path", and headers as names and values in turn.
func (c *client) try(who, request, body string, headers ...string) (reply, error) {
	method, path, _ := strings.Cut(request, " ")
	q, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	if who != nobody {
		q.Header.Set("Authorization", "Bearer "+c.tokens[who])
	}
	for i := 0; i < len(headers); i += 2 {
		q.Header.Set(headers[i], headers[i+1])
	}
	q.Host = q.Header.Get("Host")
	response, err := c.http.Do(q)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return reply{c.t, request, response.StatusCode, response.Header, string(content)}, err
}

func (c *client) do(who, request, body string, headers ...string) reply {
	c.t.Helper()
	r, err := c.try(who, request, body, headers...)
	testenv.Must(c.t, err)
	c.conform(r, body)
	return r
}

func (c *client) get(who, path string) reply {
	c.t.Helper()
	return c.do(who, "GET "+path, "")
}

// submit posts a form of the console, as names and values in turn.
func (c *client) submit(who, path string, fields ...string) reply {
	c.t.Helper()
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return c.do(who, "POST "+path, form.Encode(), "Content-Type", "application/x-www-form-urlencoded")
}

// at returns the JSON value at a path such as "undos.0.seq": a string as it is,
// anything else as JSON, and nothing as "".
func (r reply) at(path string) string {
	value := json.RawMessage(r.body)
	for step := range strings.SplitSeq(path, ".") {
		var (
			members map[string]json.RawMessage
			items   []json.RawMessage
		)
		if i, err := strconv.Atoi(step); err == nil && json.Unmarshal(value, &items) == nil && i < len(items) {
			value = items[i]
		} else if json.Unmarshal(value, &members) == nil {
			value = members[step]
		} else {
			return ""
		}
	}
	text := string(value)
	_ = json.Unmarshal(value, &text) // leaves alone what is no string
	return text
}

// want takes the status, and then paths and values in turn.
func (r reply) want(status int, values ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%s: status %d, want %d\n%.2000s", r.request, r.status, status, r.body)
	}
	for i := 0; i < len(values); i += 2 {
		if got := r.at(values[i]); got != values[i+1] {
			r.t.Fatalf("%s: %s is %q, want %q\n%.2000s", r.request, values[i], got, values[i+1], r.body)
		}
	}
	return r
}

func (r reply) has(texts ...string) reply { r.t.Helper(); return r.holds(true, texts) }
func (r reply) lacks(texts ...string)     { r.t.Helper(); r.holds(false, texts) }

func (r reply) holds(want bool, texts []string) reply {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.body, text) != want {
			r.t.Errorf("%s: holds %q: %v, want %v\n%.6000s", r.request, text, !want, want, r.body)
		}
	}
	return r
}

// A task is a saga as its agent drives it.
type task struct {
	*client
	id, path string
}

func sagaPath(id string) string { return "/v1/sagas/" + url.PathEscape(id) }

func (c *client) begin(id string) task {
	c.t.Helper()
	c.do(agent, "PUT "+sagaPath(id), "").want(201, "sagaId", id, "status", "running")
	return task{c, id, sagaPath(id)}
}

func (k task) post(who, route, body string) reply {
	k.t.Helper()
	return k.do(who, "POST "+k.path+route, body)
}

func quoted(text string) string {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSpace(b.String())
}

// run makes an undoable call that succeeds.
func (k task) run(tool, input, result string) {
	k.t.Helper()
	seq := k.post(agent, "/calls", fmt.Sprintf(`{"toolName":%s,"input":%s,"effect":"undoable"}`, quoted(tool), input)).want(200, "verdict", "go").at("seq")
	k.post(agent, "/calls/"+seq+"/outcome", `{"attempt":1,"outcome":"done","result":`+result+`}`).want(200, "step", "done")
}

const (
	wireCall = `{"toolName":"wire","input":{"amount":900},"key":"supplier"}`
	done     = `{"attempt":1,"outcome":"done"}`
)

// ask opens a call that needs approval, and returns its seq.
func (k task) ask() string {
	k.t.Helper()
	return k.post(agent, "/calls", wireCall).want(200, "verdict", "wait").at("seq")
}
