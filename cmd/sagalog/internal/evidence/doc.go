// Package evidence tests that a forged entry, a cut tail, a restore and a copy run nothing,
// and that a person has a way out of each stop. It has only tests.
//
// The Go program, the MCP proxy, the server and each command are processes of their own.
// Effects are counted in a file that is outside the journal.
package evidence
