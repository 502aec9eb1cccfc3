package anchor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"github.com/sagalog/sagalog/anchor/internal/tree"
	"github.com/sagalog/sagalog/internal/store"
)

// Files is a place that keeps small named files, such as a prefix in a bucket
// or a table in another database. Implement it to get an anchor of your own
// from [New].
//
// The place protects the journal only as far as the database's owner cannot
// change, hide or remove a file in it. The methods are called concurrently, and
// each must return when its context ends, which is within 30 seconds.
type Files interface {
	// List returns the name of every file, in any order, as it was given to
	// Create. If it cannot list them all, it must return an error: a file that is
	// left out counts as one that was never stored.
	List(ctx context.Context) ([]string, error)

	// Open returns the content of a file. The caller may close it before its end.
	Open(ctx context.Context, name string) (io.ReadCloser, error)

	// Create stores a new file, and returns nil only once all of it is durable.
	// It never overwrites: if the name exists, it returns an error that wraps
	// [fs.ErrExist]. A name has up to 100 lowercase ASCII letters, digits, hyphens
	// and dots, and data is less than 1 KiB of UTF-8.
	Create(ctx context.Context, name string, data []byte) error
}

// New returns the anchor that keeps each checkpoint in a new file of files. The
// name stands for the anchor in reports and errors, so it must hold no secret.
//
// The anchor names the files and checks their signatures. It opens only those
// whose names end in ".checkpoint", and ignores one that no trusted key signed.
// A checkpoint counts as published once it has been listed and read back.
func New(name string, files Files) Anchor { return tree.Archive(checkedFiles{name, files}) }

// checkedFiles adapts a program's Files to an archive, and relies on as little
// of their contract as it can.
type checkedFiles struct {
	name  string
	files Files
}

func (c checkedFiles) String() string { return c.name }

// Inspect has no way to see what protects the files.
func (checkedFiles) Inspect(context.Context) ([]store.Check, error) { return nil, nil }

// sortedNames returns each name once, or none if the listing failed in part.
func (c checkedFiles) sortedNames(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, tree.RequestTimeout)
	defer cancel()
	names, err := c.files.List(ctx)
	if err == nil {
		err = ctx.Err() // a List that was cut short may have returned what it had
	}
	if err != nil {
		return nil, fmt.Errorf("list files: %w", err)
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

func (c checkedFiles) List(ctx context.Context, prefix string) iter.Seq2[tree.File, error] {
	return store.Stream(func(yield func(tree.File) bool) error {
		names, err := c.sortedNames(ctx)
		for _, name := range names {
			if strings.HasPrefix(name, prefix) && !yield(tree.File{Name: name}) {
				break
			}
		}
		return err
	})
}

// Get does not open a file of another kind, which may be a folder or unreadable.
func (c checkedFiles) Get(ctx context.Context, f tree.File) ([]byte, error) {
	if !strings.HasSuffix(f.Name, tree.FileSuffix) {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, tree.RequestTimeout)
	defer cancel()
	file, err := c.files.Open(ctx, f.Name)
	if err != nil {
		return nil, fmt.Errorf("open %q: %w", f.Name, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, tree.MaxNote+1))
	if err != nil {
		return nil, fmt.Errorf("read %q: %w", f.Name, err)
	} else if len(data) > tree.MaxNote {
		return nil, nil
	}
	return data, nil
}

// Create confirms that a verifier would find the file. Otherwise a sealer would
// report a checkpoint as published that protects nothing, and an erasure would
// delete entries that the verifier then misses.
func (c checkedFiles) Create(ctx context.Context, name string, data []byte) error {
	err := c.files.Create(ctx, name, bytes.Clone(data))
	existed := errors.Is(err, fs.ErrExist)
	if err != nil && !existed {
		return fmt.Errorf("create %s: %w", name, err)
	}
	names, err := c.sortedNames(ctx)
	switch {
	case err != nil:
		return err
	case !slices.Contains(names, name):
		return fmt.Errorf("%s was created, and List leaves it out: List must return every name as Create was given it, from every page", name)
	case existed:
		return fs.ErrExist // the archive compares the content
	}
	stored, err := c.Get(ctx, tree.File{Name: name})
	if err == nil && !bytes.Equal(tree.NormalizeText(stored), data) {
		return fmt.Errorf("%s was created, and Open returns other bytes than Create was given", name)
	}
	return err
}
