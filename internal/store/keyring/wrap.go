package keyring

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/json"
	"slices"
)

// cipherOf binds what is wrapped to one journal. Space round a secret does not count,
// since a newline comes and goes between a file and the environment.
func cipherOf(secret []byte, journalID string) cipher.AEAD {
	// None of these fails for a key of 32 bytes.
	key, _ := hkdf.Key(sha256.New, bytes.TrimSpace(secret), []byte(journalID), "sagalog keys", 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

func wrap[T content | signing](secret []byte, journalID string, value T) []byte {
	plain, _ := json.Marshal(value) // both types always encode
	return cipherOf(secret, journalID).Seal(nil, nil, plain, nil)
}

// unwrap returns the secret that opens wrapped, or nil if none does.
func unwrap[T content | signing](secrets [][]byte, journalID string, wrapped []byte, into *T) []byte {
	for _, secret := range secrets {
		plain, err := cipherOf(secret, journalID).Open(nil, nil, wrapped, nil)
		if err == nil && json.Unmarshal(plain, into) == nil {
			return secret
		}
	}
	return nil
}

// Seal encrypts a value for a payload. Its length is hidden to within 64 bytes, by spaces at its end.
func (k *Keys) Seal(value []byte) []byte {
	padded := append(slices.Clip(value), bytes.Repeat([]byte(" "), 63-len(value)%64)...)
	return k.sealer.Seal(nil, nil, padded, nil)
}

// Unseal reports false for a value that was sealed under keys which are lost.
func (k *Keys) Unseal(sealed []byte) (value []byte, ok bool) {
	value, err := k.sealer.Open(nil, nil, sealed, nil)
	return value, err == nil
}
