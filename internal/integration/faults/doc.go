// Package faults holds the tests that put real processes and real Redis servers through crashes,
// freezes and data loss. Each collects every ID issued and checks for duplicates and decreases.
package faults
