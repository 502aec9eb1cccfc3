package cli

import (
	"testing"
	"time"
)

func TestAPeriodIsReadOrRefused(t *testing.T) {
	for text, want := range map[string]time.Duration{ // 0 for a refusal
		"90m": 90 * time.Minute, "7d": 168 * time.Hour, "1.5d": 36 * time.Hour,
		"": 0, "7": 0, "d": 0, "-1h": 0, "1h2d": 0, "2d1h": 0, "200000d": 0,
	} {
		var p period
		if err := p.Set(text); time.Duration(p) != want || (err == nil) != (want != 0) {
			t.Errorf("%q: got %s, %v", text, time.Duration(p), err)
		}
	}
}
