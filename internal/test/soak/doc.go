// Package soak holds one test. It runs writers, sagas, sealers and verifiers in
// processes of their own, on each store, and meanwhile kills them, crashes
// PostgreSQL, cuts connections at a commit and fills the disk. Each process notes
// in a ledger, outside the journal, what it was told and what it did. At the end
// the journal is compared with the ledger.
//
// As a plain test it injects each fault once. For more:
//
//	make soak DURATION=10m SEED=7
//
// The seed fixes the order of the faults, but not the instant at which they strike.
package soak
