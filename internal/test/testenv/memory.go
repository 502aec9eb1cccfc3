package testenv

import (
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"testing"
)

// PeakMemory returns a function that gives, in MiB, the most memory that the
// process has had resident since this call. It gives 0 on other systems than Linux.
func PeakMemory() (peak func() float64) {
	debug.FreeOSMemory()
	reset := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	return func() float64 {
		if reset != nil {
			return 0
		}
		return PeakMemoryOf(os.Getpid())
	}
}

// PeakMemoryOf gives, in MiB, the most memory that a running process has had resident.
// It gives 0 on other systems than Linux.
func PeakMemoryOf(pid int) float64 {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status") // after an error, nothing matches
	match := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	kib, _ := strconv.ParseFloat(string(match[1]), 64) // the pattern matched only digits
	return kib / 1024
}

// WatchMemory returns a function that reports [PeakMemory] as a metric of b.
func WatchMemory(b *testing.B) (report func()) {
	peak := PeakMemory()
	return func() {
		if mib := peak(); mib > 0 {
			b.ReportMetric(mib, "peak-MiB")
		}
	}
}
