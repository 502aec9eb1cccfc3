package engine

import (
	"slices"
	"testing"
)

func TestALaneKeepsItsOrderAndOneJobForEachSaga(t *testing.T) {
	var ran []string
	l, started, release := lane{free: 1}, make(chan struct{}), make(chan struct{})
	l.add("first", func() { close(started); <-release })
	<-started
	for _, job := range []string{"a 1", "b 1", "a 2"} {
		l.add(job[:1], func() { ran = append(ran, job) })
	}
	close(release)
	l.jobs.Wait()
	if !slices.Equal(ran, []string{"a 2", "b 1"}) || l.free != 1 {
		t.Errorf("ran %q, and has %d free places", ran, l.free)
	}
}
