package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"syscall"
	"time"

	"github.com/sagalog/sagalog/internal/test/pgtest"
)

// A lab holds what the cases share.
type lab struct {
	options
	progress  io.Writer
	dir       string
	server    *pgtest.Server // started when it is first needed
	places    int
	large     *largeJournal
	profiling bool // the next measurement goes into the profile
}

func newLab(o options, progress io.Writer) (*lab, error) {
	dir, err := os.MkdirTemp("", "sagalog-bench-")
	if err != nil {
		return nil, err
	}
	l := &lab{options: o, progress: progress, dir: dir}
	syncTook, err := syncTime(filepath.Join(dir, "probe"))
	if err != nil {
		return nil, errors.Join(err, l.close())
	}
	fmt.Fprintf(progress, "%s on %s/%s, %d cores; a synced write in %s takes %s\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), os.TempDir(), syncTook.Round(time.Microsecond))
	return l, nil
}

// syncTime shows what kind of disk the figures come from. In memory it is next to nothing.
func syncTime(path string) (time.Duration, error) {
	f, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	times := make([]time.Duration, 101)
	for i := range times {
		start := time.Now()
		if _, err := f.WriteAt(make([]byte, 4096), 0); err != nil {
			return 0, err
		} else if err := f.Sync(); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

func (l *lab) close() error {
	if l.server != nil {
		l.server.Remove()
	}
	return os.RemoveAll(l.dir)
}

// A place is an empty database for one run.
type place struct {
	dir    string
	url    string // empty for SQLite, whose file goes into dir
	remove func() error
}

func (p place) file() string { return filepath.Join(p.dir, "bench.db") }

func (l *lab) newPlace(store string) (p place, err error) {
	l.places++
	name := fmt.Sprint("run", l.places)
	p.dir = filepath.Join(l.dir, name)
	p.remove = func() error { return os.RemoveAll(p.dir) }
	if err := os.Mkdir(p.dir, 0o700); err != nil || store == onSQLite {
		return p, err
	}
	if l.server == nil {
		l.server, err = pgtest.Launch()
		if err != nil {
			return p, err
		}
	}
	admin := l.server.URL("postgres", "postgres")
	p.url = l.server.URL("postgres", name)
	p.remove = func() error {
		return errors.Join(pgtest.Exec(admin, "DROP DATABASE "+name+" WITH (FORCE)"), os.RemoveAll(p.dir))
	}
	return p, pgtest.Exec(admin, "CREATE DATABASE "+name)
}

// flush writes out and collects what the last run left in memory, so that it does not slow the next.
func (l *lab) flush() (err error) {
	if l.server != nil {
		err = pgtest.Exec(l.server.URL("postgres", "postgres"), "CHECKPOINT")
	}
	syscall.Sync()
	runtime.GC()
	return err
}

// profiled runs the measured part of a run.
func (l *lab) profiled(measure func() error) error {
	if !l.profiling {
		return measure()
	}
	l.profiling = false
	f, err := os.Create(l.profile)
	if err != nil {
		return err
	}
	err = pprof.StartCPUProfile(f)
	if err == nil {
		err = measure()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, f.Close())
}

// compare runs the two sides of c in turn, each going first in every other round.
func (l *lab) compare(ctx context.Context, c benchCase) (result, error) {
	r := result{benchCase: c}
	ours, peers, err := l.sides(ctx, c)
	if err != nil {
		return r, err
	}
	peer, err := fastest(ctx, peers)
	if err != nil {
		return r, err
	}
	r.settings = peer.settings
	for turn := range 2 * l.rounds {
		s, samples := peer, &r.theirs
		if turn%4 == 0 || turn%4 == 3 {
			s, samples = ours, &r.ours
		}
		l.profiling = turn == 0 && l.profile != ""
		got, err := s.run(ctx)
		if err != nil {
			return r, err
		}
		*samples = append(*samples, got)
	}
	if c.Work == "full" {
		_, err = l.large.verify(ctx)
	}
	return r, err
}

// fastest gives each of a peer's settings a trial.
func fastest(ctx context.Context, sides []side) (best side, _ error) {
	if len(sides) == 1 {
		return sides[0], nil
	}
	var bestRate float64
	for _, s := range sides {
		got, err := s.run(ctx)
		if err != nil {
			return best, fmt.Errorf("%s: %w", s.settings, err)
		}
		if got.rate > bestRate {
			best, bestRate = s, got.rate
		}
	}
	return best, nil
}
