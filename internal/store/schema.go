package store

import (
	"fmt"
	"io/fs"
)

// VersionWithoutMACs is the schema of the first release, which can be read as it is.
const VersionWithoutMACs = 4

// Migrations are a store's SQL scripts in order. A database that has run the
// first n is at version n.
type Migrations []string

// LoadMigrations reads the numbered scripts that a store embeds.
func LoadMigrations(files fs.FS) (Migrations, error) {
	names, err := fs.Glob(files, "migrations/*.sql")
	if err != nil {
		return nil, err
	}
	m := make(Migrations, len(names))
	for i, name := range names {
		script, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		m[i] = string(script)
	}
	return m, nil
}

// Pending returns the script that takes a database from version to the current
// one, or "" if it is there.
//
// The version is a view and not a row, so that a journal whose every table was
// emptied can still be opened and checked. replaceView begins the statement that
// replaces that view, and must keep the rights that roles have on it.
func (m Migrations) Pending(version int64, readOnly bool, replaceView string) (string, error) {
	current := int64(len(m))
	switch {
	case version == current, readOnly && version == VersionWithoutMACs:
		return "", nil
	case version > current || version < 0:
		return "", fmt.Errorf("the journal has schema version %d, and this sagalog knows only up to %d: upgrade sagalog", version, current)
	case readOnly && version == 0:
		return "", ErrNoJournal
	case readOnly:
		return "", fmt.Errorf("the journal has schema version %d, and this sagalog needs %d: run `sagalog migrate` on it or on a copy", version, current)
	}
	var script string
	for _, step := range m[version:] {
		script += step + "\n"
	}
	if version == 0 {
		return script + fmt.Sprintf("CREATE VIEW sagalog_schema AS SELECT %d AS version;", current), nil
	}
	return script + fmt.Sprintf("%s sagalog_schema AS SELECT %d AS version;", replaceView, current), nil
}
