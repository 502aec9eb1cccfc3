//go:build !unix

package sqlite

// copyRightsToIndex has nothing to do where a new file takes the rights of its folder.
func copyRightsToIndex(string) {}
