package anchor

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/sagalog/sagalog/anchor/internal/tree"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/durable"
	"github.com/sagalog/sagalog/internal/text"
)

const (
	secretPrefix = "PRIVATE+KEY+"
	maxOrigin    = 255
)

// A Key signs the checkpoints of one tree. Keep it away from the database and
// from its owner.
type Key struct {
	secret func() string // a function, so that no way of printing a Key shows it
	signer note.Signer
	public *PublicKey
}

// A PublicKey checks the checkpoints of one tree.
type PublicKey struct {
	line     string
	verifier note.Verifier
	empty    []byte // the signed checkpoint of size 0, with which to ask a witness
}

// GenerateKey returns a new Ed25519 key. The origin names its tree, in the
// database and to witnesses. Choose one that nobody else would, such as
// example.com/payments/1, and never use it for a second key.
func GenerateKey(origin string) (*Key, error) {
	if origin == "" || len(origin) > maxOrigin || text.Escape(origin) != origin ||
		len(strings.Fields("<"+origin+">")) > 1 || strings.Contains(origin, "+") {
		return nil, fmt.Errorf("the origin %.300q is not a name of up to %d bytes without spaces or +, such as example.com/payments/1", origin, maxOrigin)
	}
	secret, _, err := note.GenerateKey(rand.Reader, origin)
	if err != nil {
		return nil, err
	}
	return ParseKey([]byte(secret))
}

// ParseKey reads the content of a secret key file.
func ParseKey(file []byte) (*Key, error) {
	secret := strings.TrimSpace(string(tree.NormalizeText(file)))
	signer, err := note.NewSigner(secret)
	if err != nil {
		if _, err := ParsePublicKey(file); err == nil {
			return nil, errors.New("this is a public key, and signing needs the secret one, whose file has no .pub")
		}
		return nil, errors.New("this is not a secret key as keygen writes it: one line that starts with " + secretPrefix)
	}
	seed, _ := base64.StdEncoding.DecodeString(strings.SplitN(secret, "+", 5)[4]) // NewSigner has checked the format
	line, err := note.NewEd25519VerifierKey(signer.Name(), ed25519.NewKeyFromSeed(seed[1:]).Public().(ed25519.PublicKey))
	if err != nil {
		return nil, err
	}
	empty, err := tree.Sign(signer, 0, new(tree.Frontier).Root())
	if err != nil {
		return nil, err
	}
	verifier, err := note.NewVerifier(line)
	return &Key{func() string { return secret }, signer, &PublicKey{line, verifier, empty.Note}}, err
}

// ParsePublicKey reads the content of a public key file. Its first line alone
// will do, except to ask a witness.
func ParsePublicKey(file []byte) (*PublicKey, error) {
	line, rest, _ := bytes.Cut(tree.NormalizeText(file), []byte("\n"))
	if bytes.HasPrefix(line, []byte(secretPrefix)) {
		return nil, errors.New("this is a secret key: keep it to the sealer, and check with the file that ends in .pub")
	}
	verifier, err := note.NewVerifier(string(line))
	if err != nil {
		return nil, errors.New("this is not a public key as keygen writes it: its first line is ORIGIN+ID+BASE64")
	}
	p := &PublicKey{line: string(line), verifier: verifier}
	p.empty = tree.NormalizeText(rest)
	if p.empty != nil {
		if c, err := tree.Open(p.empty, verifier); err != nil || c.Size != 0 {
			return nil, errors.New("what follows the public key is not its signed empty checkpoint: a file holds one key, and must be copied as UTF-8")
		}
	}
	return p, nil
}

// ReadKey reads a secret key file.
func ReadKey(path string) (*Key, error) { return readFile(path, ParseKey) }

// ReadPublicKey reads a public key file.
func ReadPublicKey(path string) (*PublicKey, error) { return readFile(path, ParsePublicKey) }

func readFile[K *Key | *PublicKey](path string, parse func([]byte) (K, error)) (K, error) {
	if strings.Contains(path, secretPrefix) {
		return nil, errors.New("read key: give the path of the key's file, not the key itself")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read key: %w", err)
	}
	defer f.Close()
	file, err := io.ReadAll(io.LimitReader(f, tree.MaxNote))
	if err != nil {
		return nil, fmt.Errorf("read key: %w", err)
	}
	key, err := parse(file)
	if err != nil {
		return nil, fmt.Errorf("read key %s: %w", path, err)
	}
	return key, nil
}

// Save writes the key to path, for its owner alone, and the public key to
// path.pub. If either file exists, it writes neither.
func (k *Key) Save(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fmt.Errorf("save key: %w", err)
	}
	public := k.public.line + "\n"
	err := createFile(path+".pub", public+"\n"+string(k.public.empty), 0o644)
	if err == nil {
		err = createFile(path, k.secret()+"\n", 0o600)
		if err != nil {
			err = errors.Join(err, os.Remove(path+".pub"))
		}
	}
	if err == nil {
		err = durable.SyncDir(filepath.Dir(path))
	}
	if err != nil {
		return fmt.Errorf("save key: %w", err)
	}
	return nil
}

func createFile(path, content string, mode os.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err := durable.Write(f, []byte(content)); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// Public returns the key that checks what k signs.
func (k *Key) Public() *PublicKey { return k.public }

// mac authenticates working state that the sealer keeps in the database.
func (k *Key) mac(message []byte) []byte {
	h := hmac.New(sha256.New, []byte(k.secret()))
	h.Write(message)
	return h.Sum(nil)
}

// Origin returns the name of the key's tree.
func (p *PublicKey) Origin() string { return p.verifier.Name() }

// String returns the key on one line, in the form that a witness's operator needs.
func (p *PublicKey) String() string { return p.line }

func (p *PublicKey) tree(db store.Tree) *tree.Stored {
	return &tree.Stored{DB: db, Origin: p.Origin(), Key: p.verifier, Empty: p.empty}
}
