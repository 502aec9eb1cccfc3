// Package soak holds only tests. They run writers, sagas, sealers and verifiers in
// processes of their own. Each process notes in a ledger, outside the journal, what
// it was told and what it did. At the end the journal is compared with the ledger.
//
// TestSoak meanwhile kills the processes, crashes PostgreSQL, cuts connections at a
// commit, fills the disk, forges an approval and rotates the secret.
// TestSoakWithFailovers promotes a synchronous standby. TestSoakWithARestore puts an
// older backup in place, once, and follows the recovery to its end.
//
// As a plain test it injects each fault once. For more:
//
//	make soak DURATION=10m SEED=7
//
// The seed fixes the order of the faults, but not the instant at which they strike.
package soak
