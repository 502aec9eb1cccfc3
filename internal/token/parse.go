package token

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const digestLabel = "sha256:"

// A line is one line of a tokens file. A blank one or a comment has no Name.
type line struct {
	Holder
	digest digest
	text   string // as it was written, without its line end
}

func newLine(h Holder, token string) line {
	d := digestOf(token)
	return line{h, d, fmt.Sprintf("%s %s %s%x", h.Name, h.Role, digestLabel, d)}
}

func parse(file []byte) (lines []line, _ error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(file))
	if err != nil {
		return nil, err
	}
	roles, holders := map[string]Role{}, map[digest]Holder{}
	for written := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		l, err := parseLine(strings.TrimSuffix(written, "\n"))
		if err == nil && l.Name != "" {
			if role, ok := roles[l.Name]; ok && role != l.Role {
				err = fmt.Errorf("%q is an %s here and an %s above, and a name has one role", l.Name, l.Role, role)
			} else if other, ok := holders[l.digest]; ok && other != l.Holder {
				err = fmt.Errorf("%q has the same token as %q", l.Name, other.Name)
			}
			roles[l.Name], holders[l.digest] = l.Role, l.Holder
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", len(lines)+1, err)
		}
		lines = append(lines, l)
	}
	return lines, nil
}

// parseLine never quotes the last field, where someone may have put a token.
func parseLine(text string) (l line, err error) {
	l.text = text
	content, _, _ := strings.Cut(text, "#")
	fields := strings.Fields(content)
	n := len(fields)
	if n == 0 {
		return l, nil
	} else if n < 3 {
		return l, errors.New("need a name, a role and a hash, with spaces between them, as `sagalog token` writes them")
	}
	digits, labelled := strings.CutPrefix(strings.ToLower(fields[n-1]), digestLabel)
	sum, err := hex.DecodeString(digits)
	if !labelled || err != nil || len(sum) != len(l.digest) {
		return l, errors.New("it must end with " + digestLabel + " and 64 hex digits: the hash of a token, and not the token")
	}
	l.digest, l.Name = digest(sum), strings.Join(fields[:n-2], " ")
	l.Role, err = ParseRole(fields[n-2])
	if err != nil {
		return l, err
	}
	return l, checkName(l.Name)
}
