package saga

import (
	"slices"
	"strings"

	"github.com/sagalog/sagalog/internal/redact"
)

// Secrets is what an entry says of the secrets that are hidden in it.
type Secrets struct {
	Redacted []string      `json:"redacted,omitzero"` // the names of those that are gone
	Hidden   []redact.Note `json:"hidden,omitzero"`   // each one, gone or sealed, and its place
	Sealed   []byte        `json:"sealed,omitzero"`   // what restores the others, under the journal's secret
}

// DescribeHidden tells a person what was hidden, and where. The first release recorded only names.
func DescribeHidden(redacted []string, notes []redact.Note) string {
	if notes == nil {
		return strings.Join(redacted, ", ")
	}
	var parts []string
	for _, n := range notes {
		parts = append(parts, n.String())
	}
	return strings.Join(parts, ", ")
}

// Names returns those of the secrets that are gone, and of those in the notes.
func Names(redacted []string, notes []redact.Note) []string {
	names := slices.Clone(redacted)
	for _, n := range notes {
		names = append(names, n.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
