//go:build !linux && !darwin && !windows

package sqlite

import "github.com/sagalog/sagalog/internal/store/keyring"

func placeOf(path string) (keyring.Place, error) { return keyring.Place{Path: path}, nil }
