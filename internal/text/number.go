package text

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

// ParseDuration is [time.ParseDuration], and also takes a number of days, such as
// 7d. It refuses a negative duration.
func ParseDuration(s string) (time.Duration, error) {
	written, unit := s, int64(1)
	if days, ok := strings.CutSuffix(s, "d"); ok && !strings.ContainsFunc(days, unicode.IsLetter) {
		written, unit = days+"h", 24
	}
	d, err := time.ParseDuration(written)
	if err != nil || d < 0 || int64(d)*unit/unit != int64(d) {
		return 0, fmt.Errorf("%q is not a duration such as 45s, 90m, 12h or 7d", s)
	}
	return time.Duration(int64(d) * unit), nil
}

// Count writes a number with its noun: 1 entry, 2,328 entries.
func Count[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits + " " + many
}
