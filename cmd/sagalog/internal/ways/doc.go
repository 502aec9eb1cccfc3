// Package ways tests that the same rules hold for each way in: a Go agent loop, the MCP
// proxy and HTTP. It has only tests.
//
// testdata/scenarios.json is one table for all of them, and testdata/README.md gives its
// format. The model test plays random steps of the same kinds. Both count effects in a
// ledger that is outside the journal.
package ways
