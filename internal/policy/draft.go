package policy

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sagalog/sagalog/internal/text"
)

var globCharacters = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, ",", `\,`, "|", `\|`, "{", `\{`, "^", `\^`, "$", `\$`, "!", `\!`)

// A Tool is what a server says of one of its tools.
type Tool struct {
	Name, Description            string
	Arguments                    []string
	ReadOnlyHint, IdempotentHint bool
}

// Draft returns a policy for a person to correct. It holds each tool that the
// server does not call read-only.
func Draft(label string, tools []Tool) []byte {
	draft := fmt.Appendf(nil, `# A draft. Each readOnly is only what the server says of itself: check it.
# Give a tool an undo, and it may no longer need approval. For examples:
#   sagalog policy preset memory
version: 1
server: %s

# For tools that the server adds later.
others:
  approve: true

`, strconv.Quote(label))
	comment := func(s string) string { // Quote leaves nothing that YAML would refuse or take for a line end
		quoted := strconv.Quote(text.Preview([]byte(strings.Join(strings.Fields(s), " ")), 200))
		return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(quoted[1 : len(quoted)-1])
	}
	seen := map[string]bool{"": true}
	for _, t := range tools {
		if seen[t.Name] || len(t.Name) > 128 || unseen(t.Name) { // MCP allows no such name, and others covers it
			continue
		}
		if len(seen) == 1 {
			draft = append(draft, "tools:\n"...)
		}
		seen[t.Name] = true
		if t.Description != "" {
			draft = fmt.Appendf(draft, "  # %s\n", comment(t.Description))
		}
		if t.Arguments != nil {
			draft = fmt.Appendf(draft, "  # args: %s\n", comment(strings.Join(t.Arguments, ", ")))
		}
		rule := "approve"
		if t.ReadOnlyHint {
			rule = "readOnly"
		}
		draft = fmt.Appendf(draft, "  %s:\n    %s: true\n\n", strconv.Quote(globCharacters.Replace(t.Name)), rule)
	}
	return draft
}
