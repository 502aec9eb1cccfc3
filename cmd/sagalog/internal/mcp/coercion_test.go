package mcp_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestADenialHoldsForTheValueThatARealServerUses(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]func(*testing.T) []string{
		"Python": func(t *testing.T) []string {
			return []string{testenv.Program(t, "python-with-mcp"), "testdata/server.py"}
		},
		"TypeScript": func(t *testing.T) []string {
			installed, err := filepath.EvalSymlinks(reference(t, "everything")[0])
			testenv.Must(t, err)
			return []string{"node", "testdata/server.cjs", installed}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, server := newWorld(t), command(t)
			open := w.connect(newClient(nil), server)
			guarded := w.connect(newClient(nil), server, "--policy", w.write("p.yaml", `
tools:
  deploy:
    deny: >-
      any(args.targets, # == "prod") || args.force == true || args.replicas == 0
      || args.options?.wipe == true || "limit" in args && args.limit == nil
`))
			w.match(guarded.call("deploy", object{"targets": []string{"dev"}, "force": false, "replicas": 2, "limit": 3}), `\[\["dev"\],false,2,false,3\]`)
			for members, used := range map[string]string{
				`"targets":"[\"prod\"]"`:                   `[["prod"],false,1,false,1]`,
				`"targets":" [\"\\u0070rod\"]\n"`:          `[["prod"],false,1,false,1]`,
				`"targets":[],"force":"yes"`:               `[[],true,1,false,1]`,
				`"targets":[],"force":1`:                   `[[],true,1,false,1]`,
				`"targets":[],"replicas":"0"`:              `[[],false,0,false,1]`,
				`"targets":[],"replicas":" 0.0"`:           `[[],false,0,false,1]`,
				`"targets":[],"replicas":false`:            `[[],false,0,false,1]`,
				`"targets":[],"options":"{\"wipe\":true}"`: `[[],false,1,true,1]`,
				`"targets":[],"options":{"wipe":"on"}`:     `[[],false,1,true,1]`,
				`"targets":[],"limit":"null"`:              `[[],false,1,false,null]`,
			} {
				var args object
				testenv.Must(t, json.Unmarshal([]byte("{"+members+"}"), &args))
				if got, _ := open.try("deploy", args); got != used {
					t.Errorf("%s: without a policy the server uses %s, want %s", members, got, used)
				}
				if got, _ := guarded.try("deploy", args); !strings.Contains(got, "was refused") {
					t.Errorf("%s: %s", members, got)
				}
			}
		})
	}
}

func TestAByteOrderMarkOrABrokenAnswerLeavesOneAnswer(t *testing.T) {
	w := newWorld(t)
	r := w.rig("mcp", "--saga", "s", "--deny", "wipe")
	const hello = `{"jsonrpc":"2.0","id":0,"method":"initialize"}`
	r.client.send("\ufeff" + hello)
	r.server.expect(hello)
	r.server.send("\ufeff" + response("0", "{}"))
	r.client.expect(response("0", "{}"))
	r.client.send("\ufeff" + request("1", "wipe", "{}"))
	w.match(r.client.next(), `"id":1.*was refused`)

	r.call("2", "mean", "{}", `{"content":[],"structuredContent":{"a":NaN,"b":[-Infinity],"c":"\"NaN"}}`)
	r.call("3", "cut", "{}", `{"content":[{"text":"a`)
	r.hangUp()
	r.client.expect("")
	w.wantPhases("s", "REFUSED INTENT EXECUTED INTENT IN_DOUBT")
	w.match(string(w.entries("s")[3].Payload), `{"a":"NaN","b":\["-Infinity"\],"c":"\\"NaN"}`)
}
