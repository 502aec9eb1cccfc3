// Package demo tells the product's story, with nothing but the public API.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/sqlite"
)

// A story is one run of the demo.
type story struct {
	out     io.Writer
	heading func(string) string
	step    int

	dir, journal, keyFile, anchorDir string
	key                              *anchor.Key
}

// Run tells the story on dir/journal.db, which must not exist yet.
func Run(ctx context.Context, dir string, out io.Writer, heading func(string) string) error {
	s := &story{
		out: out, heading: heading, dir: dir,
		journal: filepath.Join(dir, "journal.db"), keyFile: filepath.Join(dir, "seal.key"), anchorDir: filepath.Join(dir, "anchor"),
	}
	for _, path := range []string{s.journal, s.keyFile, s.keyFile + ".pub", s.anchorDir} {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists, and the demo writes only to files of its own: choose another --dir", path)
		}
	}
	store, err := sqlite.Open(ctx, s.journal)
	if err != nil {
		return err
	}
	journal := sagalog.New(store)
	err = s.runOrders(ctx, journal)
	if err == nil {
		err = s.seal(ctx, store)
	}
	if err := errors.Join(err, journal.Close()); err != nil {
		return err
	}
	if err := s.tamper(ctx); err != nil {
		return err
	}
	if err := s.forge(ctx); err != nil {
		return err
	}

	s.startStep("The journal itself is intact. Try these")
	db := shellQuote(s.journal)
	s.say("sagalog list --db %s", db)
	s.say("sagalog show %s --db %s", failingOrder, db)
	s.say("sagalog verify --db %s --pubkey %s --anchor %s", db, shellQuote(s.keyFile+".pub"), shellQuote(s.anchorDir))
	s.say("(From a clone, `go install ./cmd/sagalog` gives you the command.)")
	return nil
}

func (s *story) startStep(title string) {
	s.step++
	if s.step > 1 {
		fmt.Fprintln(s.out)
	}
	fmt.Fprintln(s.out, s.heading(fmt.Sprintf("%d. %s", s.step, title)))
}

func (s *story) say(format string, args ...any) { fmt.Fprintf(s.out, "   "+format+"\n", args...) }

func shellQuote(path string) string {
	if strings.ContainsAny(path, " \t\n'\"$`&;|<>()*?[]#!") {
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return path
}
