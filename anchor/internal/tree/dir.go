package tree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/durable"
)

// Dir is the VersionedFiles of a directory. Names that start with a dot are not part of
// it: they belong to git, or to a write that has not finished.
type Dir string

func (d Dir) String() string { return string(d) }

// ErrNoDirectory keeps a directory that is not mounted, or was moved, from passing for an empty anchor.
var ErrNoDirectory = errors.New("the journal has been sealed, and there is no such directory; put it back or, if this anchor is new, make it")

func (d Dir) checkThere(ctx context.Context, t *Stored) error {
	if t.DB == nil {
		return nil
	}
	tip, err := t.DB.Tip(ctx, t.Origin) // first, since a sealer makes the directory before it seals
	if _, absent := os.Stat(string(d)); tip.Size > 0 && errors.Is(absent, fs.ErrNotExist) {
		return ErrNoDirectory
	}
	return err
}

// List finds no file under a prefix in a directory that has yet to be made.
// Without a prefix it also looks into subdirectories.
func (d Dir) List(_ context.Context, prefix string) iter.Seq2[File, error] {
	return store.Stream(func(yield func(File) bool) error {
		if _, err := os.Stat(string(d)); errors.Is(err, fs.ErrNotExist) {
			if prefix != "" {
				return nil
			}
			return errors.New("there is no such directory")
		}
		if prefix == "" {
			return d.walk("", yield)
		}
		names, err := d.names(prefix)
		for _, name := range names {
			if !yield(File{Name: name}) {
				break
			}
		}
		return err
	})
}

// walk reads a few names at a time, where filepath.WalkDir would hold them all.
func (d Dir) walk(folder string, yield func(File) bool) error {
	dir, err := os.Open(filepath.Join(string(d), folder))
	if err != nil {
		return err
	}
	defer dir.Close()
	for {
		page, err := dir.ReadDir(1024)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, e := range page {
			switch name := filepath.Join(folder, e.Name()); {
			case strings.HasPrefix(e.Name(), "."), name == "lost+found":
			case e.IsDir():
				if err := d.walk(name, yield); err != nil {
					return err
				}
			case !yield(File{Name: name}):
				return fs.SkipAll
			}
		}
	}
}

func (d Dir) names(prefix string) ([]string, error) {
	dir, err := os.Open(string(d))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) })
	slices.Sort(names)
	return names, nil
}

// Get does not open a pipe or a device, which could keep it waiting.
func (d Dir) Get(_ context.Context, f File) ([]byte, error) {
	path := filepath.Join(string(d), f.Name)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > MaxNote {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxNote))
}

// Create renames a finished file into place. Two writers that race can only be
// two sealers with the same bytes, since the name holds the root.
func (d Dir) Create(_ context.Context, name string, data []byte) error {
	path := filepath.Join(string(d), name)
	if _, err := os.Lstat(path); err == nil {
		return fs.ErrExist
	}
	if err := os.MkdirAll(string(d), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(string(d), ".writing-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(draft.Chmod(0o644), durable.Write(draft, data)); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	// On a WORM mount, making the file read-only locks it, so that comes last.
	if err := os.Chmod(path, 0o444); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return durable.SyncDir(string(d))
}

// Inspect cannot see what protects the directory from root or from its owner.
func (d Dir) Inspect(context.Context) ([]store.Check, error) {
	info, err := os.Stat(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if perm := info.Mode().Perm(); perm&0o002 != 0 && runtime.GOOS != "windows" {
		return []store.Check{store.Warning("lock", fmt.Sprintf("every user can write to the directory (mode %04o)", perm), "Run `chmod o-w` on it.")}, nil
	}
	return nil, nil
}
