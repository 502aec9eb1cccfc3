package anchor_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/internal/test/anchortest"
)

// savedKey returns a new key, and the content of its two files.
func savedKey(t *testing.T) (key *anchor.Key, secret, public string) {
	t.Helper()
	key = anchortest.NewKey(t, anchortest.Origin)
	path := filepath.Join(t.TempDir(), "keys", "seal.key")
	must(t, key.Save(path))
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Fatalf("the secret key is not private: %v, %v", info.Mode(), err)
	}
	return key, readText(t, path), readText(t, path+".pub")
}

func readText(t testing.TB, path string) string {
	t.Helper()
	b, err := os.ReadFile(path)
	must(t, err)
	return string(b)
}

// spellings returns a text file as editors and shells save it.
func spellings(text string) map[string][]byte {
	return map[string][]byte{
		"as written":      []byte(text),
		"BOM":             []byte("\ufeff" + text),
		"CRLF":            []byte(strings.ReplaceAll(text, "\n", "\r\n")),
		"UTF-16":          utf16(text),
		"no last newline": []byte(strings.TrimSuffix(text, "\n")),
		"spaces":          []byte("\n" + strings.ReplaceAll(text, "\n", " \n") + "\n\n"),
	}
}

func TestKeysAreReadHoweverTheyWereSaved(t *testing.T) {
	t.Parallel()
	key, secret, public := savedKey(t)
	for name, file := range spellings(secret) {
		if got, err := anchor.ParseKey(file); err != nil || got.Public().String() != key.Public().String() {
			t.Errorf("secret key, %s: %v", name, err)
		}
	}
	for _, text := range []string{public, key.Public().String() + "\n"} {
		for name, file := range spellings(text) {
			if got, err := anchor.ParsePublicKey(file); err != nil || got.String() != key.Public().String() || got.Origin() != anchortest.Origin {
				t.Errorf("public key, %s: %v", name, err)
			}
		}
	}
}

func TestWrongKeyFileIsNamedAndNeverShown(t *testing.T) {
	t.Parallel()
	key, secret, public := savedKey(t)
	_, _, other := savedKey(t)
	seed := strings.TrimSpace(secret[len(secret)-30:])
	failure := func(err error, part string) {
		t.Helper()
		if wantFailure(t, err, part); strings.Contains(err.Error(), seed[:20]) {
			t.Errorf("the error shows the secret: %v", err)
		}
	}
	_, err := anchor.ParseKey([]byte(public))
	failure(err, "this is a public key")
	_, err = anchor.ParseKey([]byte(secret[:len(secret)-5]))
	failure(err, "not a secret key")
	_, err = anchor.ParsePublicKey([]byte(secret))
	failure(err, "this is a secret key")
	_, err = anchor.ParsePublicKey(nil)
	failure(err, "not a public key")
	_, err = anchor.ParsePublicKey([]byte(public + other))
	failure(err, "a file holds one key")
	_, err = anchor.ReadKey(secret)
	failure(err, "not the key itself")

	if shown := fmt.Sprintf("%v %+v %#v %s", key, *key, key, []any{key}); strings.Contains(shown, seed[:20]) {
		t.Errorf("printing a key shows it: %s", shown)
	}
}

func TestSaveNeverOverwrites(t *testing.T) {
	t.Parallel()
	for _, taken := range []string{"seal.key", "seal.key.pub"} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, taken), []byte("mine"), 0o600))
		wantIs(t, anchortest.NewKey(t, "a").Save(filepath.Join(dir, "seal.key")), fs.ErrExist)
		if left, _ := os.ReadDir(dir); len(left) != 1 || readText(t, filepath.Join(dir, taken)) != "mine" {
			t.Errorf("with %s taken, the folder holds %v", taken, left)
		}
	}
}

func TestOriginMustFitACheckpoint(t *testing.T) {
	t.Parallel()
	for _, origin := range []string{"", "two words", " lead", "a+b", "line\n", "\u202eevil", "no\u00a0break", "\xff", strings.Repeat("x", 256)} {
		_, err := anchor.GenerateKey(origin)
		wantFailure(t, err, "without spaces")
	}
	anchortest.NewKey(t, "例え.jp/支払い")
}
