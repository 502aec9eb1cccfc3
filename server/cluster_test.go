package server_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sagalog/sagalog/internal/test/anchortest"
	"github.com/sagalog/sagalog/internal/test/pgtest"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

// A cluster is what a load balancer and its clients see of several servers.
type cluster struct {
	t       *testing.T
	servers []*client
	turn    atomic.Int64
	ending  atomic.Bool

	appended, ran, retried atomic.Int64
	acknowledged           sync.Map // by input: the entry's hash
	effects                sync.Map // by saga
}

// send tries the servers in turn until one gives an answer that is final.
func (c *cluster) send(request, body string, headers ...string) reply {
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		r, err := c.servers[c.turn.Add(1)%int64(len(c.servers))].try(agent, request, body, headers...)
		if err == nil && r.status != 503 {
			if r.status >= 300 {
				c.t.Errorf("%s: %s", request, r.body)
			}
			return r
		}
		c.retried.Add(1)
	}
	c.t.Errorf("%s: no server answered", request)
	return reply{}
}

func (c *cluster) appendAll(worker int) {
	for i := 0; !c.ending.Load(); i++ {
		input := fmt.Sprint(worker, "-", i)
		r := c.send(fmt.Sprintf("POST /v1/sagas/shared-%d/entries", i%2), `{"phase":"NOTE","toolName":"`+input+`"}`, "Idempotency-Key", input)
		c.acknowledged.Store(input, r.at("hash"))
		c.appended.Add(1)
	}
}

func (c *cluster) runAll(worker int) {
	for i := 0; !c.ending.Load(); i++ {
		path := fmt.Sprintf("/v1/sagas/run-%d-%d", worker, i)
		c.send("PUT "+path, "")
		// It asks until it is told that the call is done, so a second go would run it twice.
		for verdict := ""; verdict != "done" && !c.t.Failed(); {
			answer := c.send("POST "+path+"/calls", `{"toolName":"charge","key":"k"}`)
			outcome := `"failed","retry":true` // for an attempt whose go was lost
			verdict = answer.at("verdict")
			if verdict == "go" {
				if _, twice := c.effects.LoadOrStore(path, true); twice {
					c.t.Errorf("%s ran twice", path)
				}
				outcome = `"done"`
			}
			if verdict != "done" {
				c.send("POST "+path+"/calls/2/outcome", `{"attempt":`+answer.at("attempt")+`,"outcome":`+outcome+`}`)
			}
		}
		c.send("POST "+path+"/commit", "")
		c.ran.Add(1)
	}
}

func (c *cluster) awaitProgress() {
	appended, ran := c.appended.Load(), c.ran.Load()
	eventually(c.t, "more work", func() bool { return c.t.Failed() || c.appended.Load() > appended+100 && c.ran.Load() > ran+10 })
}

func TestThreeServersLoseAndDoubleNothingWhenOneDiesAndTheDatabaseCrashes(t *testing.T) {
	t.Parallel()
	pg := pgtest.Private(t)
	j := anchortest.New(t, storetest.On(t, pg, ""))
	key, app, base := filepath.Join(t.TempDir(), "key"), j.AsApplication(t), newClient(t)
	testenv.Must(t, j.Key.Save(key))
	c := &cluster{t: t}
	var processes []*process
	for range 3 {
		p, server := serve(base, app, "--tokens", base.tokensFile, "--key", key, "--anchor", j.Dir, "--seal-every", "500ms", "--verify-every", "1s")
		processes, c.servers = append(processes, p), append(c.servers, server)
	}
	var load sync.WaitGroup
	end := func() { c.ending.Store(true); load.Wait() }
	defer end()
	for worker := range 6 {
		load.Go(func() { c.appendAll(worker) })
		load.Go(func() { c.runAll(worker) })
	}

	c.awaitProgress()
	testenv.Must(t, processes[0].cmd.Process.Kill())
	c.awaitProgress()
	pg.Crash()
	c.servers[1].get(nobody, "/healthz").want(503)
	pg.Start(t)
	c.awaitProgress()
	end()
	t.Logf("%d appends and %d sagas, with %d retries", c.appended.Load(), c.ran.Load(), c.retried.Load())

	for i, p := range processes[1:] {
		c.servers[i+1].await("/v1/verification", `"verdict":"verified"`)
		p.terminate()
		if strings.Contains(p.output(), "tampered") {
			t.Error("a false alarm")
		}
	}
	var acknowledged []string
	for input, hash := range c.acknowledged.Range {
		acknowledged = append(acknowledged, fmt.Sprint(input, " ", hash))
	}
	stored := j.Query(t, `SELECT tool_name || ' ' || hash FROM sagalog_entries WHERE phase = 'NOTE'`)
	slices.Sort(acknowledged)
	slices.Sort(stored)
	if !slices.Equal(stored, acknowledged) {
		t.Errorf("%d entries were acknowledged, and %d others are stored", len(acknowledged), len(stored))
	}
	for _, phase := range []string{"STARTED", "EXECUTED", "COMPLETED"} {
		if n := len(j.Query(t, `SELECT saga_id FROM sagalog_entries WHERE phase = '`+phase+`'`)); n != int(c.ran.Load()) {
			t.Errorf("%d entries are %s, of %d sagas", n, phase, c.ran.Load())
		}
	}
	j.Store = j.DB.Store(t) // the connections of the first died with the database
	if report := j.Expect(); report.UnanchoredCount != 0 {
		t.Errorf("%d entries were left unsealed", report.UnanchoredCount)
	}
}
