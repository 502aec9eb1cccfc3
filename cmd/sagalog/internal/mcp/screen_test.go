package mcp

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/sagalog/sagalog/cmd/sagalog/internal/mcp/mcpwire"
)

// A server that ignores case, and reads a stream, must see no call but the one recorded.
func FuzzScreen(f *testing.F) {
	f.Add(`{"id":1,"method":"tools/call","params":{"name":"t","arguments":{"a":1}}}`)
	f.Add(`[{"id":1,"method":"ping","Method":"tools/list","params":{"NAME":"u"}}]`)
	f.Fuzz(func(t *testing.T, line string) {
		m, err := mcpwire.Parse([]byte(line))
		if err != nil {
			return
		}
		recorded, err := screen(m)
		if err != nil {
			return
		}
		type request struct {
			Method string
			Params struct {
				Name      string
				Arguments json.RawMessage
			}
		}
		seen := make([]request, 1)
		_ = json.NewDecoder(strings.NewReader(line)).Decode(&seen[0]) // it keeps what it could read
		if m.Batch != nil {
			_ = json.Unmarshal([]byte(line), &seen)
		}
		for _, r := range seen {
			if r.Method == methodCall && (recorded == nil || recorded.tool != r.Params.Name || !bytes.Equal(recorded.args, r.Params.Arguments)) {
				t.Errorf("the server sees %+v, and the journal %+v", r, recorded)
			}
		}
	})
}

func TestALabelTakesNoArgumentThatCouldBeASecret(t *testing.T) {
	for command, want := range map[string]string{
		"npx -y @modelcontextprotocol/server-memory@2026.8.31": "@modelcontextprotocol/server-memory",
		"npx @playwright/mcp@latest":                           "@playwright/mcp",
		"cmd /c npx -y @other/mcp":                             "@other/mcp",
		"uvx name==1.0":                                        "name",
		"uvx --python 3.12 name[cli]>=1":                       "name",
		"uv --directory /srv run weather.py":                   "weather.py",
		"node /srv/notes/dist/index.js":                        "notes/index.js",
		"docker run -i --rm ghcr.io/a/b:1.0 secret":            "ghcr.io/a/b",
		"docker run --unknown secret image":                    "docker",
		"/usr/bin/python3.12 -m weather secret":                "weather",
		`C:\tools\server.exe secret`:                           "server",
		"npx --token secret package":                           "npx",
		"uvx git+https://secret@example.com":                   "uvx",
		"docker run -e TOKEN=secret image":                     "image",
	} {
		if got := Label(strings.Fields(command)); got != want {
			t.Errorf("%s: %q, want %q", command, got, want)
		}
	}
}
