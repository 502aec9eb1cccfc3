package engine

import "sync"

// A lane runs a limited number of jobs at a time, in order, and at most one for each saga.
type lane struct {
	jobs sync.WaitGroup

	mu     sync.Mutex
	free   int
	queue  []string
	queued map[string]func()
}

// add never waits. It replaces the job of a saga that is still queued.
func (l *lane) add(id string, job func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queued == nil {
		l.queued = map[string]func(){}
	}
	if l.queued[id] == nil {
		l.queue = append(l.queue, id)
	}
	l.queued[id] = job
	if l.free > 0 {
		l.free--
		l.jobs.Go(func() {
			for job := l.next(); job != nil; job = l.next() {
				job()
			}
		})
	}
}

// next returns nil if the queue is empty, and the caller's place is then free again.
func (l *lane) next() func() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) == 0 {
		l.free++
		return nil
	}
	job := l.queued[l.queue[0]]
	delete(l.queued, l.queue[0])
	l.queue = l.queue[1:]
	return job
}
