// Package compat holds what each release stored, in testdata, and tests that this
// version still opens it whole. A fixture is never changed. When a stored format
// changes, add a folder with
//
//	go test ./internal/test/compat -keep testdata/NAME
//
// The folder promised lists the names, flags and routes that programs may rely on.
package compat
