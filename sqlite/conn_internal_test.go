package sqlite

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

// A nameRecorder notes the paths that SQLite has read from a URI, and opens nothing.
type nameRecorder struct {
	memoryFileSystem
	path, modeOf string
}

func (r *nameRecorder) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	r.path, r.modeOf = name.String(), name.URIParameter("modeof")
	return nil, flags, sqlite3.CANTOPEN
}

func TestAPathOfAnySystemReachesTheFileSystemUnchanged(t *testing.T) {
	recorder := &nameRecorder{}
	vfs.Register(t.Name(), recorder)
	defer vfs.Unregister(t.Name())
	for _, path := range []string{
		`C:\Users\Ann Lee\AppData\Roaming\sagalog\journal.db`, `c:/data/journal.db`, `D:\100%\%41 #1 & a+b=c.db`, `C:\日本\é.db`,
		`\\server\share\journal.db`, `//server/share/journal.db`, `\\localhost\c$\journal.db`,
		`\\?\C:\journal.db`, `\\?\UNC\server\share\journal.db`,
		`/var/lib/a b/journal.db?mode=memory#x`, `/back\slash`,
	} {
		*recorder = nameRecorder{}
		_, _ = connect(path, access{query: "mode=rw&vfs=" + url.QueryEscape(t.Name())}) // the recorder refuses it
		if recorder.path != path || recorder.modeOf != path {
			t.Errorf("%s became %s, with the mode of %s", path, recorder.path, recorder.modeOf)
		}
	}
}

// A syncRecorder notes how each log is synced. SQLite syncs the log and the
// database in the same way when it moves one into the other.
type syncRecorder struct {
	vfs.VFSFilename
	syncs []vfs.SyncFlag
}

type syncedLog struct {
	vfs.File
	recorder *syncRecorder
}

func (r *syncRecorder) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, flags, err := r.VFSFilename.OpenFilename(name, flags)
	if err == nil && flags&vfs.OPEN_WAL != 0 {
		file = syncedLog{file, r}
	}
	return file, flags, err
}

func (l syncedLog) Sync(flags vfs.SyncFlag) error {
	l.recorder.syncs = append(l.recorder.syncs, flags)
	return l.File.Sync(flags)
}

func TestAReaderThatClosesLastSyncsAsFullyAsAWriter(t *testing.T) {
	recorder := &syncRecorder{VFSFilename: vfs.Find("").(vfs.VFSFilename)}
	vfs.Register(t.Name(), recorder)
	defer vfs.Unregister(t.Name())
	path := filepath.Join(t.TempDir(), "journal.db")
	testenv.Must(t, createFile(path))
	writer, err := connect(path, writing)
	testenv.Must(t, err)
	testenv.Must(t, writer.useWAL())
	recorded := reading
	recorded.query += "&vfs=" + t.Name()
	reader, err := connect(path, recorded)
	testenv.Must(t, err)
	testenv.Must(t, writer.Exec(`CREATE TABLE orders (id)`))
	_, err = reader.version()
	testenv.Must(t, err)
	testenv.Must(t, writer.close())
	testenv.Must(t, reader.close())
	if _, err := os.Stat(path + "-wal"); err == nil || !slices.Equal(slices.Compact(recorder.syncs), []vfs.SyncFlag{vfs.SYNC_FULL}) {
		t.Errorf("the reader synced with the flags %v, and a look for the log gives %v", recorder.syncs, err)
	}
}
