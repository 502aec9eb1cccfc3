//go:build !unix

package sqlite

import (
	"errors"
	"os"
)

// copyRightsToIndex has nothing to do where a new file takes the rights of its folder.
func copyRightsToIndex(string) {}

// copyRights has nothing to do either.
func copyRights(string, *os.File) {}

// findFolder is not needed where the folder of an open file cannot be renamed.
func findFolder(*os.Root, string) (string, error) { return "", errors.ErrUnsupported }
