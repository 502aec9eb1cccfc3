package text

import (
	"bytes"
	"slices"
)

// QuoteNonFinite puts quotes round each bare NaN, Infinity and -Infinity, which Python
// reads and writes as JSON. It returns data itself if there is none.
func QuoteNonFinite(data []byte) []byte {
	var (
		quoted   []byte
		copied   int
		inString bool
	)
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case !inString && (c == 'N' || c == 'I' || c == '-'):
			for _, word := range []string{"NaN", "Infinity", "-Infinity"} {
				if bytes.HasPrefix(data[i:], []byte(word)) {
					quoted = append(append(quoted, data[copied:i]...), `"`+word+`"`...)
					copied = i + len(word)
					i = copied - 1
					break
				}
			}
		}
	}
	if quoted == nil {
		return data
	}
	return slices.Concat(quoted, data[copied:])
}
